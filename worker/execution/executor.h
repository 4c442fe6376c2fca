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
// The executor works in turns. A turn handles one event of the session, such as
// a batch, and has a budget of work so that other sessions are not held up.
//
// Not thread-safe. Use the executor, and resolve every handle that its tasks
// wait for, only on the session's strand.
class Executor {
 public:
  // The work that one turn may do, in element operations: about a millisecond.
  static constexpr double kTurnBudget = 1 << 19;

  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  // Takes over `task`. A task with `outputs` is cancelled once all of them have
  // been released and every task that takes one as an input has been cancelled.
  // Each pending input must be an output of an earlier task.
  void Submit(std::unique_ptr<Task> task,
              absl::Span<const HandlePtr> outputs = {});

  // Call when a handle has left the session's table.
  void Released(HandleId id);

  // Cancels `task`, and then the tasks whose results only `task` wanted.
  void Cancel(Task& task);

  // Gives the client back the window credit of an entry that needed no task.
  void Skip(Credit credit) { finished_ = finished_ + credit; }

  void BeginTurn() { budget_ = kTurnBudget; }
  // Charges the turn's budget for work that a task did on this thread.
  void Spend(double work) { budget_ -= work; }

  // Starts every task that can start. Returns false if it stopped early because
  // the turn's budget was spent.
  bool Advance();
  // Like Advance(), but also chooses overtakers (see MemoryAdmission), which is
  // too costly to do after each entry. Returns false if work is left for
  // another turn.
  bool EndTurn();

  // While this is true, call Tick() every MemoryAdmission::kTickInterval.
  bool needs_ticks() const { return admission_.any_waiting(); }
  void Tick() { admission_.Tick(); }

  // Cancels every task.
  void Abort(absl::Status reason);

  // For status reports: a sentence on what each of the oldest tasks waits for.
  std::vector<std::string> DescribeOldest(size_t count) const;

  bool IsOldest(const Task& task) const {
    return tasks_.front().get() == &task;
  }
  int64_t num_tasks() const { return std::ssize(tasks_); }
  // The window credit that unfinished tasks hold, and the total that has been
  // given back since the session began.
  Credit unfinished() const { return unfinished_; }
  Credit finished() const { return finished_; }

 private:
  friend class Task;

  // The unfinished task that has `id` as an output, or null.
  Task* ProducerOf(HandleId id) const;
  static std::string DescribeWait(const Task& task);
  // Notes that one of the task's needs is met. After the last, prepares it.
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
