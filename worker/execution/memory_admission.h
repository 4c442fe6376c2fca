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

// Decides when one session's tasks get their memory. It sees a task only once
// nothing else holds that up, so work that waits has none. There are three ways
// to get it:
//
//  1. In turn. The session's oldest task gets memory if it would have got it
//     with every session running step by step, and otherwise fails.
//  2. Early. Any other task gets it while all early memory on the device stays
//     within half the pool's overdraft, where it cannot crowd out a task in
//     turn. Otherwise it waits.
//  3. By overtaking. Once the oldest task has stalled, as for a frozen peer,
//     work that somebody waits for gets early memory beyond that; see
//     ChooseOvertakers(). A task in turn may then have to wait for it.
//
// Belongs to the session's strand.
class MemoryAdmission {
 public:
  static constexpr absl::Duration kTickInterval = absl::Milliseconds(100);
  // Ticks for which the oldest task stays the same before it counts as stalled.
  static constexpr int kStalledTicks = 2;
  // Ticks for which a task in turn waits for overtakers' memory before it
  // fails. Their sessions may be waiting for its own, on another worker.
  static constexpr int kMostTicksInTurn = 100;

  explicit MemoryAdmission(const TaskList& tasks) : tasks_(tasks) {}

  // Gives a queued task its reservation or its error, and returns true, or
  // else keeps it waiting.
  bool Admit(Task& task);

  // A waiting task that has now got its reservation or its error, or null.
  Task* NextAdmitted();

  // For a waiting task that is to be queued again.
  void StopWaiting(const Task& task);

  // Call just before `task` leaves the list.
  void Retiring(const Task& task);
  void Released(HandleId id);
  // Somebody has begun to wait for the newest task.
  void Demanded() {
    review_due_ = true;
    grace_over_up_to_ = tasks_.back()->number_;
  }

  // Call Tick() every kTickInterval while any task is waiting.
  bool any_waiting() const { return !waiting_.empty(); }
  void Tick();

  // Review() chooses the overtakers anew. It takes time in proportion to the
  // unfinished tasks, and none of them may be queued.
  bool review_due() const {
    return review_due_ && stalled_ticks_ >= kStalledTicks && any_waiting();
  }
  void Review(bool window_is_full);

 private:
  using ByNumber = absl::btree_map<uint64_t, Task*>;

  class Survey;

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
  ByNumber gaining_;  // Those of `waiting_` that gain by it.
  bool gainers_due_ = false;
  ByNumber overtakers_;
  bool review_due_ = false;

  absl::btree_map<uint64_t, EarlyOutput> early_;  // By op id.
  size_t early_after_pruning_ = 0;

  // Task numbers; see TryReserveInTurn().
  uint64_t grace_over_up_to_ = 0;
  uint64_t newest_at_last_tick_ = 0;

  // Both start again when the oldest task finishes.
  int stalled_ticks_ = 0;
  int ticks_in_turn_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_EXECUTION_MEMORY_ADMISSION_H_
