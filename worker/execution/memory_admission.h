#ifndef FARHAND_WORKER_EXECUTION_MEMORY_ADMISSION_H_
#define FARHAND_WORKER_EXECUTION_MEMORY_ADMISSION_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/container/btree_map.h"
#include "absl/time/time.h"
#include "device/memory_pool.h"
#include "worker/execution/task.h"

namespace farhand::internal {

// Decides when one session's tasks get their memory. The goal is that programs
// which fit when they run "step by step", waiting for each op before they issue
// the next, also fit when they run ahead.
//
// A task asks for memory only once nothing else holds it up, so a task that
// waits for an input holds none. There are three ways to get memory:
//
//  1. In turn. The session's oldest task gets memory if it would have got it
//     with every session running step by step, and otherwise fails.
//  2. Early. Any other task gets memory as long as all early memory on the
//     device stays within MemoryPool::EarlyAllowance(), where it cannot
//     crowd out a task in turn. Otherwise the task waits.
//  3. By overtaking. Once the oldest task has stalled, for example on a frozen
//     peer, tasks that somebody waits for get early memory beyond that bound;
//     see ChooseOvertakers(). A task in turn may then have to wait until that
//     memory is freed.
//
// Use it on the session's strand.
class MemoryAdmission {
 public:
  static constexpr absl::Duration kTickInterval = absl::Milliseconds(100);
  // The oldest task counts as stalled after this many ticks without finishing.
  static constexpr int kStalledTicks = 2;
  // How many ticks a task in turn waits for memory that overtakers hold, before
  // it fails. The wait is bounded because the overtakers' sessions may
  // themselves be waiting for this session, on another worker.
  static constexpr int kMostTicksInTurn = 100;

  explicit MemoryAdmission(const TaskList& tasks) : tasks_(tasks) {}

  // Gives a queued task its reservation or an out-of-memory error, and returns
  // true. If the task must wait instead, remembers it and returns false.
  bool Admit(Task& task);

  // Returns a waiting task that has now got its reservation or its error, or
  // null if there is none.
  Task* NextAdmitted();

  // Forgets a waiting task, so that the executor can queue it again.
  void StopWaiting(const Task& task);

  // Call just before `task` leaves the list.
  void Retiring(const Task& task);
  // Call when a handle has left the session's table.
  void Released(HandleId id);
  // Call when the newest task is one that a caller or a transfer waits for.
  void Demanded() {
    review_due_ = true;
    grace_over_up_to_ = tasks_.back()->number_;
  }

  // Call Tick() every kTickInterval while any task is waiting.
  bool any_waiting() const { return !waiting_.empty(); }
  void Tick();

  // Review() chooses anew which tasks may overtake. It takes time in proportion
  // to the number of unfinished tasks, and requires that none of them is
  // queued.
  bool review_due() const {
    return review_due_ && stalled_ticks_ >= kStalledTicks && any_waiting();
  }
  void Review(bool window_is_full);

 private:
  using ByNumber = absl::btree_map<uint64_t, Task*>;

  class Survey;

  // The memory of a task that was admitted early. It counts as early until all
  // the tasks before that one have finished.
  struct EarlyOutput {
    uint64_t task_number;
    std::shared_ptr<Loan> loan;
    bool released = false;
  };

  bool TryReserve(Task& task);
  bool TryReserveInTurn(Task& task, int64_t bytes) const;
  bool TryReserveEarly(Task& task, int64_t bytes);
  Task* TakeIfAdmitted(Task& task);

  const TaskList& tasks_;
  ByNumber waiting_;
  ByNumber gaining_;  // The waiting tasks for which GainsByWaiting() was true.
  // Whether `gaining_` is worth another attempt to reserve.
  bool gainers_due_ = false;
  ByNumber overtakers_;
  bool review_due_ = false;

  absl::btree_map<uint64_t, EarlyOutput> early_;  // By op id.
  size_t early_after_pruning_ = 0;

  // A task that does not fit in turn fails only if its number is at most
  // `grace_over_up_to_`. Newer tasks wait a little; see TryReserveInTurn().
  uint64_t grace_over_up_to_ = 0;
  uint64_t newest_at_last_tick_ = 0;

  // Both counts return to 0 when the oldest task finishes.
  int stalled_ticks_ = 0;
  int ticks_in_turn_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_EXECUTION_MEMORY_ADMISSION_H_
