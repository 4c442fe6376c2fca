#ifndef FARHAND_PYTORCH_BACKEND_REMOTE_OP_H_
#define FARHAND_PYTORCH_BACKEND_REMOTE_OP_H_

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "pytorch/backend/arguments.h"
#include "pytorch/backend/planner.h"

namespace farhand::pytorch {

// An ATen op that runs on a worker. Thread-safe.
class RemoteOp {
 public:
  explicit RemoteOp(const c10::OperatorHandle& handle)
      : handle_(handle), traits_(handle), planner_(handle_, traits_) {}

  // Replaces the arguments on top of the stack with the op's results. It waits
  // for the worker only if there is no plan for them.
  void Call(torch::jit::Stack& stack);

 private:
  using Results = c10::SmallVector<c10::IValue, 3>;

  void CopyIndicesToDevice(const Site& site, c10::IValue* arguments) const;
  // The tensors that the op writes to, in order.
  c10::SmallVector<const at::Tensor*, 4> Written(Values arguments) const;

  Results Issue(const Site& site, Values arguments, EncodedArguments& encoded,
                const Plan& plan) const;
  Results RunAndWait(const Site& site, Values arguments,
                     EncodedArguments& encoded) const;

  const c10::OperatorHandle handle_;
  const OpTraits traits_;
  Planner planner_;
};

// Gives each op for which IsForwarded() holds a kernel on the device. A mere
// fallback would not do, since PyTorch's composite kernels outrank one.
void RegisterRemoteOps(torch::Library& library);

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_REMOTE_OP_H_
