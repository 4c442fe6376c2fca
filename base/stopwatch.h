#ifndef FARHAND_BASE_STOPWATCH_H_
#define FARHAND_BASE_STOPWATCH_H_

#include <chrono>

#include "absl/time/time.h"

namespace farhand::internal {

// Runs from its construction. Unlike absl::Now(), it never steps.
class Stopwatch {
 public:
  absl::Duration elapsed() const {
    return absl::FromChrono(std::chrono::steady_clock::now() - start_);
  }

 private:
  std::chrono::steady_clock::time_point start_ =
      std::chrono::steady_clock::now();
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_STOPWATCH_H_
