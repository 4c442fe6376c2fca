#ifndef FARHAND_WORKER_EXECUTOR_H_
#define FARHAND_WORKER_EXECUTOR_H_

#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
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

  // The session is closing: if it has started, it should finish soon.
  virtual void Cancel() {}

  // Destroys this task.
  void Finish();

  // Why it must not run: an input failed, or the session is closing. These are
  // root causes, to be passed on as they are.
  absl::Status InheritedError() const;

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

  void Submit(std::unique_ptr<Task> task);

  // Returns the credit of an entry that needed no task.
  void Skip(Credit credit) { finished_ = finished_ + credit; }

  void BeginTurn() { budget_ = kTurnBudget; }
  // Counts work that a task did on this thread.
  void Spend(double work) { budget_ -= work; }

  // Starts tasks until none can start, and returns true, or until this turn's
  // budget is spent.
  bool Advance();

  // Makes InheritedError() fail from now on, so that every task drains.
  void Abort(absl::Status reason);

  int64_t num_tasks() const { return std::ssize(tasks_); }
  Credit unfinished() const { return unfinished_; }
  Credit finished() const { return finished_; }

 private:
  friend class Task;

  void ReserveInOrder();
  void Satisfy(Task& task);
  void WakeIfWaitingToBeOldest();
  void Retire(Task& task);

  std::list<std::unique_ptr<Task>> tasks_;  // In issue order.
  std::deque<Task*> awaiting_memory_;       // Likewise.
  std::deque<Task*> startable_;
  // Reserved by unfinished tasks that were not the oldest at the time.
  int64_t run_ahead_bytes_ = 0;
  double budget_ = kTurnBudget;
  Credit unfinished_;
  Credit finished_;
  absl::Status aborted_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_EXECUTOR_H_
