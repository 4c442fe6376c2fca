#include "pytorch/backend/op_traits.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "pytorch/wire/layout.h"

namespace farhand::pytorch {
namespace {

constexpr std::string_view kAten = "aten::";

// PyTorch writes these as a copy and an update of it. Sent as two ops, a failed
// update would leave the copy to pass for the result.
constexpr auto kCopyAndUpdate = std::to_array<std::string_view>(
    {"aten::index_fill", "aten::index_put", "aten::masked_scatter",
     "aten::one_hot", "aten::put"});

bool HasOutArguments(const c10::FunctionSchema& schema) {
  return std::ranges::any_of(schema.arguments(), &c10::Argument::is_out);
}

// Looks through optionals and lists.
bool HoldsScalars(const c10::Type& type) {
  return type.kind() == c10::TypeKind::NumberType ||
         (type.containedTypes().size() == 1 &&
          HoldsScalars(*type.containedTypes().front()));
}

}  // namespace

bool IsForwarded(const c10::OperatorHandle& op) {
  using c10::DispatchKey;
  const c10::FunctionSchema& schema = op.schema();
  const std::string_view name = schema.name();
  const bool makes_views =
      op.hasTag(at::Tag::inplace_view) ||
      std::ranges::any_of(schema.returns(), [](const c10::Argument& result) {
        return result.alias_info() != nullptr && !IsWrittenTo(result);
      });
  if (!name.starts_with(kAten) || makes_views ||
      op.hasKernelForDispatchKey(DispatchKey::PrivateUse1))
    return false;
  if (op.hasKernelForDispatchKey(DispatchKey::CPU)) return true;
  if (std::ranges::count(kCopyAndUpdate, name) > 0)
    return !HasOutArguments(schema) &&
           !schema.overload_name().starts_with("Dimname");
  // These choose a device's own kernels only once they are on that device.
  if (name.starts_with("aten::_foreach_") || name == "aten::convolution" ||
      name == "aten::_convolution" || name == "aten::convolution_backward")
    return !HasOutArguments(schema) &&
           !op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd);
  // What is left has a kernel on a GPU, if anywhere.
  return !op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) &&
         !op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd) &&
         !op.hasKernelForDispatchKey(
             DispatchKey::CompositeExplicitAutogradNonFunctional);
}

OpTraits::OpTraits(const c10::OperatorHandle& op)
    : name(c10::toString(op.operator_name()).substr(kAten.size())),
      base_name(op.schema().name().substr(kAten.size())),
      returned(ReturnedArguments(op.schema())),
      has_out(HasOutArguments(op.schema())),
      is_foreach(base_name.starts_with("_foreach_")),
      is_random(op.hasTag(at::Tag::nondeterministic_seeded)),
      dropout_probability(op.schema().argumentIndexWithName("dropout_p")) {
  for (const c10::Argument& argument : op.schema().arguments()) {
    const std::string& label = argument.name();
    arguments.push_back(
        {.is_written = IsWrittenTo(argument),
         .is_mere_value =
             HoldsScalars(*argument.type()) && !base_name.ends_with("range"),
         .may_be_on_host = label == "scalars" || label.ends_with("_lengths"),
         .is_indices =
             *argument.type() == *c10::ListType::ofOptionalTensors()});
  }
}

}  // namespace farhand::pytorch
