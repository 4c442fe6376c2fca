#ifndef FARHAND_WORKER_EXECUTION_EXECUTOR_H_
#define FARHAND_WORKER_EXECUTION_EXECUTOR_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "proto/protocol.h"
#include "remote_mgr/tensor_handle.h"
#include "worker/execution/memory_admission.h"
#include "worker/execution/task.h"  // IWYU pragma: export

namespace farhand::internal {

// Starts one session's tasks as their needs are met. No thread waits for a
// task, and none starts another on its own stack, so chains can be any length.
//
// Not thread-safe: it and every handle that it waits on belong to the session's
// strand.
class Executor {
 public:
  // The work that one turn may do, in element operations: about a millisecond.
  static constexpr double kTurnBudget = 1 << 19;

  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  // A task with `outputs` is cancelled once each has been released, and every
  // task that took one has been cancelled. Each pending input must be an output
  // of an earlier task.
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
  // The same, and also does what is too costly to do after each entry. Returns
  // false if there is work for another turn.
  bool EndTurn();

  // While this is true, call Tick() every MemoryAdmission::kTickInterval.
  bool needs_ticks() const { return admission_.any_waiting(); }
  void Tick() { admission_.Tick(); }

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
  static std::string DescribeWait(const Task& task);
  static void Satisfy(Task& task);
  void Enqueue(Task& task);
  // The next task that has all it needs, or null.
  Task* TakeStartable();
  void TellCancelled(Task& task);
  void WakeIfWaitingToBeOldest();
  void Retire(Task& task);

  TaskList tasks_;
  MemoryAdmission admission_{tasks_};
  std::deque<Task*> queue_;
  absl::flat_hash_map<uint64_t, Task*> producers_;  // By op id.
  uint64_t last_number_ = 0;
  double budget_ = kTurnBudget;
  Credit unfinished_;
  Credit finished_;
  absl::Status aborted_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_EXECUTION_EXECUTOR_H_
