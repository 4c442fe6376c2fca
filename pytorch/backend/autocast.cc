#include "pytorch/backend/autocast.h"

#include <ATen/autocast_mode.h>
#include <torch/library.h>

#include <initializer_list>
#include <span>

#include "pytorch/backend/target.h"
#include "pytorch/wire/layout.h"

namespace farhand::pytorch {
namespace {

// The lists of ops are PyTorch's own. Its kernels for them are templates, which
// would take as long to compile as the rest of the backend. These are boxed.

enum class Policy : uint8_t {
  kLowerPrecision,
  kFloat32,
  kFloat32Result,  // Sets the `dtype` argument, unless the program has.
  kWidest,
};

c10::IValue Cast(const c10::IValue& value, c10::ScalarType dtype) {
  if (value.isTensor())
    return at::autocast::cached_cast(dtype, value.toTensor(), kFarhand);
  if (!value.isTensorList()) return value;
  return at::autocast::cached_cast(
      dtype, at::TensorList(value.toTensorVector()), kFarhand);
}

template <Policy kPolicy>
void Autocast(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard once(
      c10::DispatchKey::AutocastPrivateUse1);
  const std::span<c10::IValue> arguments =
      std::span(*stack).last(op.schema().arguments().size());
  if constexpr (kPolicy == Policy::kFloat32Result) {
    c10::IValue& dtype = arguments[*op.schema().argumentIndexWithName("dtype")];
    if (dtype.isNone() &&
        at::autocast::is_eligible(arguments[0].toTensor(), kFarhand))
      dtype = c10::kFloat;
  } else {
    c10::ScalarType dtype = kPolicy == Policy::kFloat32
                                ? c10::kFloat
                                : at::autocast::get_autocast_dtype(kFarhand);
    for (size_t i = 0; kPolicy == Policy::kWidest && i < arguments.size();
         ++i) {
      ForEachTensor(arguments[i], [&](const at::Tensor& tensor) {
        if (tensor.defined())
          dtype = at::autocast::prioritize(dtype, tensor, kFarhand);
      });
    }
    for (c10::IValue& argument : arguments) argument = Cast(argument, dtype);
  }
  op.callBoxed(stack);
}

template <Policy kPolicy>
void Register(torch::Library& library, std::initializer_list<const char*> ops) {
  for (const char* const op : ops) {
    library.impl(
        op, torch::CppFunction::makeFromBoxedFunction<&Autocast<kPolicy>>());
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-suspicious-missing-comma): names are joined on purpose.
#define FARHAND_OP_NAME(op, ...) #op __VA_OPT__("." #__VA_ARGS__),

void RegisterAutocast() {
  const auto library_for = [](const char* space) -> torch::Library& {
    return *new torch::Library(torch::Library::IMPL, space,
                               c10::DispatchKey::AutocastPrivateUse1, __FILE__,
                               __LINE__);
  };
  library_for("_").fallback(torch::CppFunction::makeFallthrough());
  torch::Library& aten = library_for("aten");
  Register<Policy::kLowerPrecision>(
      aten, {AT_FORALL_LOWER_PRECISION_FP(FARHAND_OP_NAME)});
  Register<Policy::kFloat32>(aten, {AT_FORALL_FP32(FARHAND_OP_NAME)});
  Register<Policy::kFloat32>(
      aten, {"norm.Scalar", "norm.ScalarOpt_dim", "binary_cross_entropy"});
  Register<Policy::kFloat32Result>(
      aten, {AT_FORALL_FP32_SET_OPT_DTYPE(FARHAND_OP_NAME)});
  Register<Policy::kWidest>(aten, {AT_FORALL_PROMOTE(FARHAND_OP_NAME)});
}

#undef FARHAND_OP_NAME
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace farhand::pytorch
