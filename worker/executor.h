#ifndef FARHAND_WORKER_EXECUTOR_H_
#define FARHAND_WORKER_EXECUTOR_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "device/memory_pool.h"
#include "proto/protocol.h"
#include "remote_mgr/tensor_handle.h"

namespace farhand::internal {

class Executor;

// An entry of the op stream that has not finished.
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
  };

  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

 protected:
  Task(Credit credit, Needs needs)
      : credit_(credit), needs_(std::move(needs)) {}

  // Called exactly once, even if the task cannot succeed. It must lead to
  // Finish(), now or later.
  virtual void Start() = 0;

  // Asked at each attempt to reserve; the answer may shrink as inputs get
  // ready.
  virtual int64_t BytesNeeded() const { return 0; }

  // cancelled() has become true: if it has started, it should finish soon. It
  // may do so at once, but must not finish any other task.
  virtual void Cancel() {}

  // For operators: what it is, and once it has started, what it is doing.
  virtual std::string Name() const = 0;
  virtual std::string Activity() const { return "is running"; }

  // Destroys this task.
  void Finish();

  // Why it must not run: an input failed, or it is cancelled. These are root
  // causes, to be passed on as they are.
  absl::Status InheritedError() const;

  // Nobody wants it, or the session is closing. Any thread may read this.
  const std::atomic<bool>& cancelled() const { return cancelled_; }

  const Inputs& inputs() const { return needs_.inputs; }
  Executor& executor() const { return *executor_; }
  // From Start() on: the memory, or the error for lack of it.
  absl::StatusOr<Reservation>& reservation() { return reservation_; }

 private:
  friend class Executor;

  const Credit credit_;
  Needs needs_;
  absl::StatusOr<Reservation> reservation_ = Reservation();

  Executor* executor_ = nullptr;
  std::list<std::unique_ptr<Task>>::iterator position_;
  int unmet_needs_ = 0;
  uint64_t op_id_ = 0;  // Of its outputs, if it has any.
  // Its outputs that are not released, and their uses as inputs.
  int64_t wants_ = 0;
  std::atomic<bool> cancelled_ = false;
  int64_t run_ahead_bytes_ = 0;
};

// Starts one session's tasks as their needs are met. No thread waits for a
// task, and none starts another on its own stack, so chains can be any length.
//
// Memory is reserved in issue order, and a task that does not fit fails only
// once it is the oldest. So a program that fits when run step by step also fits
// when pipelined, and the oldest task of the whole session can always move.
//
// Not thread-safe: it and every handle it waits on belong to the session's
// strand.
class Executor {
 public:
  // The work that one turn may do, in element operations: about a millisecond.
  static constexpr double kTurnBudget = 1 << 19;

  // A task with `outputs` is cancelled once each has been released, and every
  // task that took one has been cancelled.
  void Submit(std::unique_ptr<Task> task,
              absl::Span<const HandlePtr> outputs = {});

  // Says that a handle has left the table.
  void Released(HandleId id);

  // Also cancels what only `task` wanted.
  void Cancel(Task& task);

  // Returns the credit of an entry that needed no task.
  void Skip(Credit credit) { finished_ = finished_ + credit; }

  void BeginTurn() { budget_ = kTurnBudget; }
  // Counts work that a task did on this thread.
  void Spend(double work) { budget_ -= work; }

  // Starts tasks until none can start, and returns true, or until this turn's
  // budget is spent.
  bool Advance();

  // Cancels every task.
  void Abort(absl::Status reason);

  // A sentence each, for operators.
  std::vector<std::string> DescribeOldest(size_t count) const;

  int64_t num_tasks() const { return std::ssize(tasks_); }
  Credit unfinished() const { return unfinished_; }
  Credit finished() const { return finished_; }

 private:
  friend class Task;

  Task* ProducerOf(HandleId id) const;
  std::string DescribeWait(const Task& task) const;
  void ReserveInOrder();
  void Satisfy(Task& task);
  void WakeIfWaitingToBeOldest();
  void Retire(Task& task);

  std::list<std::unique_ptr<Task>> tasks_;  // In issue order.
  std::deque<Task*> awaiting_memory_;       // Likewise.
  std::deque<Task*> startable_;
  absl::flat_hash_map<uint64_t, Task*> producers_;  // By op id.
  // Reserved by unfinished tasks that were not the oldest at the time.
  int64_t run_ahead_bytes_ = 0;
  double budget_ = kTurnBudget;
  Credit unfinished_;
  Credit finished_;
  absl::Status aborted_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_EXECUTOR_H_
