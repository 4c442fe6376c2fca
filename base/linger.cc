#include "base/linger.h"

#include <sched.h>

#include <algorithm>

namespace farhand::internal {

bool Linger(absl::FunctionRef<bool()> ready) {
  using Clock = std::chrono::steady_clock;
  // On a busy core, giving way costs a whole time slice, whereas a sleeper is
  // woken ahead of the rest. So after such a loss, the thread only sleeps for a
  // while. If the core is still busy after that, it does so for longer.
  constexpr auto kCostlyYield = std::chrono::milliseconds(1);
  constexpr Clock::duration kShortestRest = std::chrono::milliseconds(32);
  constexpr Clock::duration kLongestRest = std::chrono::seconds(1);
  thread_local Clock::time_point resting_until;
  thread_local Clock::duration rest;

  if (ready()) return true;
  Clock::time_point now = Clock::now();
  for (const auto end = now + kLingerTime; now < end && now >= resting_until;) {
    const Clock::time_point before = Clock::now();
    sched_yield();
    now = Clock::now();
    if (now - before > kCostlyYield) {
      const bool still_busy = before - resting_until < kShortestRest;
      rest = still_busy ? std::min(4 * rest, kLongestRest) : kShortestRest;
      resting_until = now + rest;
    }
    if (ready()) return true;
  }
  return false;
}

}  // namespace farhand::internal
