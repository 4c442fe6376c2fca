#ifndef FARHAND_PYTORCH_BACKEND_REHEARSAL_H_
#define FARHAND_PYTORCH_BACKEND_REHEARSAL_H_

#include <utility>

#include "pytorch/backend/target.h"

namespace farhand::pytorch {

// While one lives, this thread's ops on the device only work out their results'
// layouts. They send nothing, and the tensors that they make have no storage on
// a worker. That lets PyTorch's own C++ code serve as an op's shape rule.
class Rehearsal {
 public:
  // With `skips_kernels`, an op with out= arguments returns those as they are.
  Rehearsal(const TargetPtr& target, bool skips_kernels)
      : target_(target),
        skips_kernels_(skips_kernels),
        outer_(std::exchange(innermost, this)) {}
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  ~Rehearsal() { innermost = outer_; }

  // Suspends the rehearsal while it lives. Use it around Python code, since any
  // finalizer or signal handler may run there, and its ops are meant.
  class Pause {
   public:
    Pause() = default;
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { innermost = paused_; }

   private:
    const Rehearsal* const paused_ = std::exchange(innermost, nullptr);
  };

  // Null outside a rehearsal.
  static const Rehearsal* Current() { return innermost; }

  const TargetPtr& target() const { return target_; }
  bool skips_kernels() const { return skips_kernels_; }

 private:
  static constinit inline thread_local const Rehearsal* innermost = nullptr;

  const TargetPtr& target_;
  const bool skips_kernels_;
  const Rehearsal* const outer_;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_REHEARSAL_H_
