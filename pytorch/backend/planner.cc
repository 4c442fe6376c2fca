#include "pytorch/backend/planner.h"

#include <ATen/PythonTorchFunctionTLS.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>

#include "pytorch/backend/rehearsal.h"

namespace farhand::pytorch {
namespace {

// When an op has remembered this much, it starts over.
constexpr size_t kMostPlans = 8192;
constexpr size_t kMostKeyBytes = 4 << 20;

// Runs `infer` out of sight of autograd, autocast, torch.func and the program's
// own modes, which have all had their turn at the op.
template <typename Infer>
void WithBareDispatcher(const Infer& infer) {
  using at::impl::PythonTorchFunctionTLS;
  const auto before = PythonTorchFunctionTLS::get_disabled_state();
  const auto restore = c10::make_scope_exit(
      [&] { PythonTorchFunctionTLS::set_disabled_state(before); });
  PythonTorchFunctionTLS::set_disabled_state(at::impl::ALL_DISABLED);
  const c10::impl::ForceDispatchKeyGuard keys(
      c10::default_included_set,
      c10::default_excluded_set |
          c10::autograd_dispatch_keyset_with_ADInplaceOrView);
  const c10::NoGradGuard no_grad;
  infer();
}

// The text of a Python exception begins with its class.
std::string_view ClassOf(const std::exception& error) {
  const std::string_view text = error.what();
  return text.substr(0, text.find_first_of(":\n"));
}

// Returns infer(), or null if that refuses. A refusal comes again at a second
// try. Any other exception is passed on, since it is a signal handler's, which
// Python ran in the middle of a shape function.
template <typename Infer>
PlanPtr UnlessRefused(const Infer& infer) {
  try {
    return infer();
  } catch (const c10::Error&) {
    return nullptr;
  } catch (const std::exception& first) {
    try {
      infer();
    } catch (const std::exception& second) {
      if (ClassOf(second) == ClassOf(first)) return nullptr;
    }
    throw;
  }
}

at::Tensor OnMeta(const at::Tensor& tensor) {
  if (!IsRemote(tensor)) return tensor;
  const Layout layout = Layout::Of(tensor);
  return layout.Over(
      c10::Storage(c10::Storage::use_byte_size_t(), layout.StorageBytes(),
                   c10::GetAllocator(c10::kMeta), /*resizable=*/true),
      c10::DispatchKey::Meta);
}

c10::IValue OnMeta(const c10::IValue& value) {
  if (value.isTensor()) return OnMeta(value.toTensor());
  if (value.isDevice()) return c10::Device(c10::kMeta);
  if (value.isGenerator()) return {};
  if (!value.isList()) return value;
  c10::impl::GenericList list(value.toList().elementType());
  for (const c10::IValue& element : value.toListRef())
    list.push_back(OnMeta(element));
  return list;
}

bool IsMask(const c10::IValue& index) {
  return index.isTensor() && index.toTensor().defined() &&
         (index.toTensor().scalar_type() == c10::kBool ||
          index.toTensor().scalar_type() == c10::kByte);
}

}  // namespace

Planner::Planner(const c10::OperatorHandle& handle, const OpTraits& op)
    : handle_(handle),
      op_(op),
      method_(ChooseMethod(handle, op)),
      rule_(FindShapeRule(op.name)) {}

Planner::Method Planner::ChooseMethod(const c10::OperatorHandle& handle,
                                      const OpTraits& op) {
  const std::vector<c10::Argument>& returns = handle.schema().returns();
  const bool returns_only_tensors =
      std::ranges::all_of(returns, [](const c10::Argument& result) {
        return result.type()->kind() == c10::TypeKind::TensorType ||
               *result.type() == *c10::ListType::ofTensors();
      });
  // Programs catch the error of a singular matrix right at the call.
  if (!returns_only_tensors || op.base_name == "_linalg_check_errors")
    return Method::kWait;
  if ((returns.empty() && !op.has_out) || op.base_name == "copy_" ||
      op.base_name == "zero_" || op.name == "fill_.Scalar")
    return Method::kNoResults;
  if (op.is_foreach) return Method::kComposite;
  const bool is_structured =
      handle.hasKernelForDispatchKey(c10::DispatchKey::Meta) &&
      handle.hasKernelForDispatchKey(
          c10::DispatchKey::CompositeExplicitAutogradNonFunctional);
  return is_structured && !op.has_out ? Method::kStructured : Method::kMeta;
}

PlanPtr Planner::PlanFor(const Site& site, Values arguments,
                         std::string_view key) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = plans_.find(key); found != plans_.end())
      return found->second;
  }
  PlanPtr plan;
  if (!MustWait(arguments)) {
    WithBareDispatcher(
        [&] { plan = UnlessRefused([&] { return Infer(site, arguments); }); });
    // A structured kernel also refuses tensors that overlap, which the key does
    // not show. So its refusal says nothing of the next call.
    if (plan == nullptr && method_ != Method::kMeta) return nullptr;
  }
  const std::lock_guard lock(mutex_);
  if (plans_.size() >= kMostPlans || key_bytes_ >= kMostKeyBytes) {
    plans_.clear();
    key_bytes_ = 0;
  }
  key_bytes_ += key.size();
  plans_.emplace(key, plan);
  return plan;
}

bool Planner::MustWait(Values arguments) const {
  if (op_.base_name == "index")
    return std::ranges::any_of(arguments[1].toListRef(), IsMask);
  return method_ == Method::kWait;
}

PlanPtr Planner::Infer(const Site& site, Values arguments) const {
  const auto plan = std::make_shared<Plan>();
  if (method_ == Method::kNoResults) return plan;

  const Rehearsal rehearsal(site.target,
                            /*skips_kernels=*/method_ == Method::kStructured);
  const c10::DeviceGuard on_device(site.device);
  torch::jit::Stack stack(arguments.begin(), arguments.end());
  if (rule_ != nullptr && rule_->infer != nullptr) {
    stack = rule_->infer(arguments, site.target->facts().is_gpu);
  } else if (method_ == Method::kMeta) {
    RunOnMeta(stack, *plan);
  } else {
    handle_.callBoxedForDispatchKey(
        method_ == Method::kStructured
            ? c10::DispatchKey::CompositeExplicitAutogradNonFunctional
            : c10::DispatchKey::CompositeExplicitAutograd,
        stack);
  }
  if (rule_ != nullptr && rule_->correct != nullptr)
    rule_->correct(arguments, stack);

  Writer results;
  for (size_t i = 0; i < op_.returned.size(); ++i) {
    if (op_.returned[i] < 0) DescribeResult(stack.at(i), results);
  }
  plan->results = results.bytes();
  return plan;
}

void Planner::RunOnMeta(torch::jit::Stack& stack, Plan& plan) const {
  std::vector<std::pair<at::Tensor, Layout>> written;
  for (size_t i = 0; i < stack.size(); ++i) {
    stack[i] = OnMeta(stack[i]);
    if (!op_.arguments[i].is_written) continue;
    ForEachTensor(stack[i], [&](const at::Tensor& tensor) {
      if (tensor.defined()) written.emplace_back(tensor, Layout::Of(tensor));
    });
  }
  const Rehearsal::Pause for_python;
  handle_.callBoxed(stack);
  for (size_t i = 0; i < written.size(); ++i) {
    const auto& [now, before] = written[i];
    if (now.sizes() != c10::IntArrayRef(before.sizes)) {
      TORCH_CHECK(op_.has_out,
                  "an op cannot resize the tensor that it updates");
      plan.resized.emplace_back(i, Layout::DenseOf(now));
    }
  }
}

}  // namespace farhand::pytorch
