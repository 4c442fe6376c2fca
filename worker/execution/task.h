#ifndef FARHAND_WORKER_EXECUTION_TASK_H_
#define FARHAND_WORKER_EXECUTION_TASK_H_

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "device/memory_pool.h"
#include "proto/protocol.h"
#include "remote_mgr/tensor_handle.h"
#include "worker/execution/overtaking.h"

namespace farhand::internal {

class Executor;
class Task;

using TaskList = std::list<std::unique_ptr<Task>>;  // In issue order.

// An entry of the op stream that has not finished, such as an op, a transfer or
// a fetch. A subclass does the work. The session's Executor owns the task and
// takes it through these stages, and the task holds no reserved memory before
// the last of them:
//
//   awaiting inputs -> preparing -> queued <-> awaiting memory
//                                     '-> started
class Task {
 public:
  using Inputs = absl::InlinedVector<HandlePtr, 2>;

  // What must be true before the task starts.
  struct Needs {
    Inputs inputs;                 // Each must be ready or have failed.
    MemoryPool* memory = nullptr;  // If set, BytesNeeded() are reserved there.
    bool be_oldest = false;        // Wait for every earlier task to finish.
    // The task only reports on its inputs, so it does not keep the tasks that
    // compute them from being cancelled.
    bool only_observes = false;
    // Who waits for the task. This decides whether it may overtake others.
    Demand demand = Demand::kNone;
  };

  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

 protected:
  // `credit` is the entry's share of the window, which bounds the client's
  // unfinished work. The client gets the credit back when the task finishes.
  Task(Credit credit, Needs&& needs)
      : credit_(credit), needs_(std::move(needs)) {}

  // Called once the inputs have resolved, perhaps from inside the task that
  // resolved the last of them. Must lead to Proceed(), now or later.
  virtual void Prepare() { Proceed(); }

  // Called exactly once, even if the task cannot succeed. It must lead to
  // Finish(), now or later.
  virtual void Start() = 0;

  // The memory to reserve. Called again at each attempt to reserve it.
  virtual int64_t BytesNeeded() const { return 0; }
  // An estimate of BytesNeeded() that works while inputs are still pending.
  virtual MemoryForecast Forecast() const { return {BytesNeeded()}; }
  // Whether the task would need much less memory once earlier tasks have
  // finished, as a write does that could then work in place.
  virtual bool GainsByWaiting() const { return false; }

  // Called when cancelled() becomes true. A task that has started should finish
  // soon. It may do so at once, but must not finish any other task.
  virtual void Cancel() {}

  // For status reports: what the task is, and what it is doing while it
  // prepares or runs.
  virtual std::string Name() const = 0;
  virtual std::string Activity() const { return "is running"; }

  // Queues the task if it is preparing or awaiting memory. In any other stage,
  // does nothing.
  void Proceed();

  // Destroys this task.
  void Finish();

  // The reason that the task must not run, or OK: an input has failed, or the
  // task is cancelled. The error is a root cause, so pass it on unchanged.
  absl::Status InheritedError() const;

  // True once nobody wants the task's result, or the session is closing. Any
  // thread may read the flag.
  const std::atomic<bool>& cancelled() const { return cancelled_; }

  const Inputs& inputs() const { return needs_.inputs; }
  // An input may be replaced only by a resolved handle with the same id.
  Inputs& mutable_inputs() { return needs_.inputs; }
  Executor& executor() const { return *executor_; }
  // Valid from Start() on: the reserved memory, or the out-of-memory error.
  absl::StatusOr<Reservation>& reservation() { return reservation_; }

 private:
  friend class Executor;
  friend class MemoryAdmission;

  enum class Stage : uint8_t {
    kAwaitingInputs,
    kPreparing,
    kQueued,
    kAwaitingMemory,
    kStarted,
  };

  const Credit credit_;
  Needs needs_;
  absl::StatusOr<Reservation> reservation_ = Reservation();

  Executor* executor_ = nullptr;
  TaskList::iterator in_list_;
  uint64_t number_ = 0;  // The task's place in the issue order.
  uint64_t op_id_ = 0;   // The outputs' op id, or 0 if there are none.
  uint32_t device_ = 0;  // The outputs' device.
  int unmet_needs_ = 0;
  int unreleased_outputs_ = 0;
  // The number of the newest task at the time of the last output's release.
  uint64_t released_after_ = 0;
  // How many reasons there are to run the task: one for each output that is not
  // released, and one for each use of an output as an input. At 0 the task is
  // cancelled.
  int64_t wants_ = 0;
  Stage stage_ = Stage::kAwaitingInputs;
  bool overtakes_ = false;  // See MemoryAdmission.
  std::atomic<bool> cancelled_ = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_EXECUTION_TASK_H_
