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

// An entry of the op stream that has not finished. Its Executor takes it
// through these stages, and it holds no memory before the last:
//
//   awaiting inputs -> preparing -> queued <-> awaiting memory
//                                     '-> started
class Task {
 public:
  using Inputs = absl::InlinedVector<HandlePtr, 2>;

  // What must be true before it starts.
  struct Needs {
    Inputs inputs;                 // Each is ready or has failed.
    MemoryPool* memory = nullptr;  // If set, BytesNeeded() are reserved there.
    bool be_oldest = false;        // Every earlier task has finished.
    // It only reports on its inputs, and is no reason to compute them.
    bool only_observes = false;
    Demand demand = Demand::kNone;
  };

  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

 protected:
  Task(Credit credit, Needs&& needs)
      : credit_(credit), needs_(std::move(needs)) {}

  // Called once its inputs have resolved, perhaps from inside the task that
  // resolved the last. It must lead to Proceed(), now or later.
  virtual void Prepare() { Proceed(); }

  // Called exactly once, even if the task cannot succeed. It must lead to
  // Finish(), now or later.
  virtual void Start() = 0;

  // Asked at each attempt to reserve.
  virtual int64_t BytesNeeded() const { return 0; }
  // The same as far as is known, for a task whose inputs may be pending.
  virtual MemoryForecast Forecast() const { return {BytesNeeded()}; }
  // Whether it would need much less memory once earlier tasks have finished.
  virtual bool GainsByWaiting() const { return false; }

  // cancelled() has become true: if it has started, it should finish soon. It
  // may do so at once, but must not finish any other task.
  virtual void Cancel() {}

  // For operators: what it is, and what it is doing while it prepares or runs.
  virtual std::string Name() const = 0;
  virtual std::string Activity() const { return "is running"; }

  // Queues a task that is preparing or awaiting memory, and else does nothing.
  void Proceed();

  // Destroys this task.
  void Finish();

  // Why it must not run: an input failed, or it is cancelled. These are root
  // causes, to be passed on as they are.
  absl::Status InheritedError() const;

  // Nobody wants it, or the session is closing. Any thread may read this.
  const std::atomic<bool>& cancelled() const { return cancelled_; }

  const Inputs& inputs() const { return needs_.inputs; }
  // An input may be replaced only by a resolved handle with the same id.
  Inputs& mutable_inputs() { return needs_.inputs; }
  Executor& executor() const { return *executor_; }
  // From Start() on: the memory, or the error for lack of it.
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
  uint64_t number_ = 0;  // Its place in the issue order.
  uint64_t op_id_ = 0;   // Of its outputs, if it has any.
  uint32_t device_ = 0;  // Likewise.
  int unmet_needs_ = 0;
  int unreleased_outputs_ = 0;
  // The number of the last task that was issued before those were released.
  uint64_t released_after_ = 0;
  // Its outputs that are not released, and their uses as inputs.
  int64_t wants_ = 0;
  Stage stage_ = Stage::kAwaitingInputs;
  bool overtakes_ = false;  // See MemoryAdmission.
  std::atomic<bool> cancelled_ = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_EXECUTION_TASK_H_
