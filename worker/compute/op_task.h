#ifndef FARHAND_WORKER_COMPUTE_OP_TASK_H_
#define FARHAND_WORKER_COMPUTE_OP_TASK_H_

#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "device/stream.h"
#include "kernels/scratch.h"
#include "worker/context/session_context.h"
#include "worker/execution/task.h"

namespace farhand::internal {

// The signature of a DEFINE entry, resolved to this worker's op definition,
// device and kernels.
struct OpSignature {
  // Adds the op's name, device and origin to an error that began in this op.
  absl::Status Blame(const absl::Status& error) const;

  const OpDef& op;
  Attrs attrs;
  const SessionDevice& device;
  Kernel cpu_kernel;  // Null for an op that is always a view.
  Kernel gpu_kernel;  // Null if there is none.
  bool takes_cpu_scratch = CpuOpTakesScratch(op);
  std::string origin;  // Empty, or ", issued at ...".
  // If set, an input that entries leave out, and its place among the inputs.
  HandlePtr number;
  size_t number_position = 0;
};

class OpTask;

// One session's ops that wait to be launched on one stream. At most `capacity`
// are in flight, so that sessions that share a stream take turns, and outputs
// are allocated as late as possible.
struct LaunchQueue {
  std::shared_ptr<Stream> stream;
  size_t capacity = 0;
  std::deque<const OpTask*> in_flight;
  std::deque<OpTask*> waiting;
};

// One run of an op. A view or a tiny CPU op runs on the session's strand, and
// any other is launched on a stream.
class OpTask : public Task {
 public:
  using Outputs = absl::InlinedVector<HandlePtr, 1>;

  // An op that the OpRunner has checked: all that it takes to make the task.
  struct Order {
    std::shared_ptr<const OpSignature> signature;
    Credit credit;
    Needs needs;
    Outputs outputs;
    double cost = 0;  // In element operations.
    // The queue to launch the op through. If `on_host` is set, the op is a GPU
    // op without a GPU kernel, and the queue leads to a CPU stream.
    LaunchQueue* launches = nullptr;
    bool on_host = false;
  };

  OpTask(SessionContext& session, Order&& order);

  const Outputs& outputs() const { return outputs_; }

 protected:
  void Prepare() override;
  void Start() override;
  int64_t BytesNeeded() const override;
  MemoryForecast Forecast() const override;

  // Whether the output takes over the buffer of the first input. Once this is
  // true, it must stay so.
  virtual bool WritesInPlace() const { return false; }
  // Whether the outputs of a GPU op become ready as soon as it is launched,
  // before its kernel has finished.
  virtual bool ResolvesAtLaunch() const { return true; }
  // Lets a subclass add to the work that is about to be launched.
  virtual void Amend(Stream::Work& /*work*/) const {}
  // Gives the outputs their results, or the error.
  virtual void Resolve(const absl::Status& status);
  // Resolves the outputs, updates the counters, and destroys this task.
  void Conclude(const absl::Status& status);

  // Whether nothing can reach the first input's buffer but `own_uses` of this
  // task's inputs, and ops that a GPU is sure to finish before this one.
  bool IsLastUserOfFirstInput(int64_t own_uses) const;

  SessionContext& session() const { return session_; }
  const OpDef& op() const { return signature_->op; }
  uint32_t device() const { return signature_->device.place->device; }
  bool on_gpu() const { return device() != kCpuDevice; }
  // Null unless the op runs as a kernel on a GPU.
  const Stream* gpu_stream() const {
    return on_gpu() && !on_host_ ? launches_.stream.get() : nullptr;
  }
  // The outputs' values. Empty until their buffers have been allocated.
  absl::Span<StridedTensor> results() { return absl::MakeSpan(results_); }
  // The temporary memory that the kernel needs besides its outputs.
  int64_t ScratchBytes() const;

 private:
  using Clock = std::chrono::steady_clock;

  std::string Name() const override;
  // The output's layout, if the output can be a view of the first input.
  std::optional<Layout> TryView() const;

  void JoinLaunchQueue();
  static void LaunchWaiting(LaunchQueue& launches);
  // Launch() and AllocateOrConclude() return false if the task has failed, in
  // which case it has also been destroyed.
  bool Launch();
  bool AllocateOrConclude();
  absl::Status Allocate();
  void LaunchOnHost();
  void LaunchOnDevice();
  // Returns the callback that concludes a launched task and launches the next.
  // Any thread may call that callback.
  StatusCallback WhenDone();
  // Runs on any thread. Nothing else changes the task meanwhile.
  absl::Status RunKernel(internal::Launch* launch, ThreadPool* helpers);

  void Count(const absl::Status& status) const;
  void Record(const absl::Status& status);

  SessionContext& session_;
  const std::shared_ptr<const OpSignature> signature_;
  const Outputs outputs_;
  const double cost_;
  LaunchQueue& launches_;
  const bool on_host_;
  Clock::time_point arrival_;
  Probe probe_;
  absl::InlinedVector<StridedTensor, 1> results_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_COMPUTE_OP_TASK_H_
