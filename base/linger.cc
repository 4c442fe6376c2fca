#include "base/linger.h"

#include <sched.h>

#include <algorithm>

namespace farhand::internal {

bool Linger(absl::FunctionRef<bool()> ready) {
  using Clock = std::chrono::steady_clock;
  // On a busy core, giving way costs a whole time slice, whereas a sleeper is
  // woken ahead of the rest. So after such a loss, the thread sleeps for a
  // while.
  constexpr auto kCostlyYield = std::chrono::milliseconds(1);
  constexpr int kRestPerLoss = 16;
  thread_local Clock::time_point resting_until;

  if (ready()) return true;
  Clock::time_point now = Clock::now();
  for (const auto end = now + kLingerTime; now < end && now >= resting_until;) {
    const Clock::time_point before = Clock::now();
    sched_yield();
    now = Clock::now();
    if (now - before > kCostlyYield)
      resting_until =
          now + std::min<Clock::duration>(kRestPerLoss * (now - before),
                                          std::chrono::milliseconds(100));
    if (ready()) return true;
  }
  return false;
}

}  // namespace farhand::internal
