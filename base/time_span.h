#ifndef FARHAND_BASE_TIME_SPAN_H_
#define FARHAND_BASE_TIME_SPAN_H_

#include <chrono>
#include <cstdint>

namespace farhand::internal {

// Nanoseconds by a clock that never steps, and that all processes of a host
// share. Never 0.
inline int64_t SteadyNanos() {
  return std::chrono::nanoseconds(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

// When something ran, in nanoseconds.
struct TimeSpan {
  int64_t duration() const { return end - start; }

  int64_t start = 0;
  int64_t end = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_TIME_SPAN_H_
