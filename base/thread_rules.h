// Checks for the two rules that keep Farhand from hanging:
//
//  1. Nothing waits, calls back or frees a tensor while it holds a lock.
//  2. A thread that polls a completion queue never waits.
//
// Lock-order checkers cannot see a breach of either, because the other half of
// the cycle is an event, not a lock. With FARHAND_INTERNAL_CHECKS set in the
// environment, as it is for every test and its daemons, a breach aborts.

#ifndef FARHAND_BASE_THREAD_RULES_H_
#define FARHAND_BASE_THREAD_RULES_H_

#include <cstdint>

namespace farhand::internal {

struct ThreadState {
  int locks_held = 0;
  int64_t locks_taken = 0;  // Lets a test show that a path takes none.
  bool polls_queue = false;
};

inline constinit thread_local ThreadState this_thread_state;

// Aborts if the checks are on.
[[gnu::cold]] void ReportBrokenThreadRule(const char* action,
                                          const char* state);

inline void CheckNoLockHeld(const char* action) {
  if (this_thread_state.locks_held > 0) [[unlikely]] {
    ReportBrokenThreadRule(action, "holding a mutex");
  }
}

// Call before a wait, even one that turns out not to block, so that a test
// need not lose a race to find the bug. `locks_released` counts the locks that
// the wait itself gives up.
inline void CheckMayWait(int locks_released = 0) {
  if (this_thread_state.locks_held > locks_released) [[unlikely]] {
    ReportBrokenThreadRule("waiting", "holding a mutex");
  }
  if (this_thread_state.polls_queue) [[unlikely]] {
    ReportBrokenThreadRule("waiting", "polling a completion queue");
  }
}

}  // namespace farhand::internal

#endif  // FARHAND_BASE_THREAD_RULES_H_
