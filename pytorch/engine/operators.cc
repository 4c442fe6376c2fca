#include "pytorch/engine/operators.h"

#include <c10/util/ScopeExit.h>
#include <sys/socket.h>
#include <torch/version.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <memory>
#include <unordered_map>

#include "pytorch/engine/cpu_kernels.h"
#include "pytorch/wire/layout.h"
#include "pytorch/wire/pipe.h"

namespace farhand::pytorch {
namespace {

constexpr std::string_view kNamespace = "aten::";
// They read or write files.
constexpr auto kRefused =
    std::to_array<std::string_view>({"aten::from_file", "aten::_print"});
// They do not read what their first argument held.
constexpr auto kOverwriting = std::to_array<std::string_view>(
    {"aten::copy_", "aten::fill_", "aten::zero_", "aten::_foreach_copy_",
     "aten::_foreach_zero_"});

std::atomic<const Operator*> running_operator = nullptr;

void SayWhichOpCrashed(int signal) {
  if (const Operator* const op = running_operator) {
    for (const std::string_view words : {std::string_view("in "), {op->name}})
      send(kLastWordsFd, words.data(), words.size(),
           MSG_NOSIGNAL | MSG_DONTWAIT);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

c10::OperatorHandle Lookup(std::string_view name) {
  const size_t dot = std::min(name.find('.'), name.size());
  const std::optional<c10::OperatorHandle> handle =
      c10::Dispatcher::singleton().findSchema(
          {c10::str(kNamespace, name.substr(0, dot)),
           std::string(name.substr(std::min(dot + 1, name.size())))});
  TORCH_CHECK_NOT_IMPLEMENTED(handle.has_value(), "the worker's PyTorch ",
                              TORCH_VERSION, " has no such op");
  return *handle;
}

void CheckAllowed(const c10::OperatorHandle& handle) {
  TORCH_CHECK_NOT_IMPLEMENTED(
      std::ranges::count(kRefused, handle.schema().name()) == 0,
      "a worker does not run ops that touch its files");
  // They would escape the check of each tensor against its storage.
  const bool makes_views =
      handle.hasTag(at::Tag::inplace_view) ||
      std::ranges::any_of(handle.schema().returns(), [](const auto& result) {
        return result.alias_info() != nullptr && !IsWrittenTo(result);
      });
  TORCH_CHECK_NOT_IMPLEMENTED(!makes_views, "views are made by the client");
}

// The forward op leaves its random state on the CPU, and this one reads it
// there. A hook that copies saved tensors will have put it on the GPU.
void AttentionBackward(const c10::OperatorHandle& op,
                       torch::jit::Stack& stack) {
  const auto argument = [&](const char* name) -> c10::IValue& {
    return stack.at(op.schema().argumentIndexWithName(name).value());
  };
  if (argument("dropout_p").toDouble() != 0) {
    for (const char* const name : {"philox_seed", "philox_offset"})
      argument(name) = argument(name).toTensor().cpu();
  }
  op.callBoxed(stack);
}

// PyTorch makes the input row-major for a GPU, which needs that, but not for a
// device that it does not know.
void GroupNorm(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  if (stack.front().toTensor().is_cuda())
    stack.front() = stack.front().toTensor().contiguous();
  op.callBoxed(stack);
}

Operator::Substitute SubstituteFor(std::string_view name) {
  if (name == "aten::native_group_norm") return &GroupNorm;
  if (name == "aten::histc") return &HistogramOfAnyDType;
  if (name == "aten::_scaled_dot_product_efficient_attention_backward")
    return &AttentionBackward;
  return nullptr;
}

Operator Describe(const c10::OperatorHandle& handle) {
  const c10::FunctionSchema& schema = handle.schema();
  Operator op = {
      .handle = handle,
      .name = c10::toString(handle.operator_name()),
      .returned = ReturnedArguments(schema),
      .is_backward = schema.name().find("backward") != std::string::npos,
      .substitute = SubstituteFor(schema.name())};
  const bool overwrites = std::ranges::count(kOverwriting, schema.name()) > 0;
  for (const c10::Argument& argument : schema.arguments()) {
    op.access.push_back(!IsWrittenTo(argument) ? Operator::Access::kRead
                        : overwrites || argument.is_out()
                            ? Operator::Access::kOverwrite
                            : Operator::Access::kReadAndWrite);
  }
  return op;
}

}  // namespace

const Operator& Operator::Find(std::string_view name) {
  // Each key is a part of its operator's name.
  static auto& known =
      *new std::unordered_map<std::string_view, std::unique_ptr<Operator>>();
  if (const auto found = known.find(name); found != known.end())
    return *found->second;
  const c10::OperatorHandle handle = Lookup(name);
  CheckAllowed(handle);
  auto op = std::make_unique<Operator>(Describe(handle));
  name = std::string_view(op->name).substr(kNamespace.size());
  return *known.emplace(name, std::move(op)).first->second;
}

void Operator::Run(torch::jit::Stack& stack) const {
  running_operator.store(this, std::memory_order_relaxed);
  const auto finished = c10::make_scope_exit(
      [] { running_operator.store(nullptr, std::memory_order_relaxed); });
  substitute != nullptr ? substitute(handle, stack) : handle.callBoxed(stack);
}

void NameCrashingOps() {
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    std::signal(signal, SayWhichOpCrashed);
}

}  // namespace farhand::pytorch
