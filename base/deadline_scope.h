#ifndef FARHAND_BASE_DEADLINE_SCOPE_H_
#define FARHAND_BASE_DEADLINE_SCOPE_H_

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace farhand::internal {

inline absl::Time DeadlineAfter(absl::Duration timeout) {
  // Most calls have no timeout, and need not read the clock.
  return timeout == absl::InfiniteDuration() ? absl::InfiniteFuture()
                                             : absl::Now() + timeout;
}

// While it lives, every wait that this thread makes on a user's behalf ends by
// `deadline`. So one timeout covers a whole call, with whatever uploads, moves
// and waits for the window it leads to. An inner scope can only shorten that.
class DeadlineScope {
 public:
  explicit DeadlineScope(absl::Time deadline)
      : outer_(std::exchange(current, std::min(current, deadline))) {}
  DeadlineScope(const DeadlineScope&) = delete;
  DeadlineScope& operator=(const DeadlineScope&) = delete;
  ~DeadlineScope() { current = outer_; }

  static absl::Time Current() { return current; }

  // A scope with no deadline, for code that merely interrupts the call, such
  // as a signal handler.
  static DeadlineScope Suspended() { return DeadlineScope(); }

 private:
  DeadlineScope() : outer_(std::exchange(current, absl::InfiniteFuture())) {}

  static constinit inline thread_local absl::Time current =
      absl::InfiniteFuture();

  const absl::Time outer_;
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_DEADLINE_SCOPE_H_
