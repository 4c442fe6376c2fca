// Timing work, and checking that it was done.

#ifndef FARHAND_TOOLS_BENCH_SAMPLES_H_
#define FARHAND_TOOLS_BENCH_SAMPLES_H_

#include <algorithm>
#include <chrono>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/farhand.h"

namespace farhand::internal {

inline absl::Status WrongResult() {
  return absl::InternalError("a worker gave a wrong result");
}

inline absl::Status ExpectAll(const Tensor& tensor, float expected) {
  FARHAND_ASSIGN_OR_RETURN(const HostTensor host, tensor.Fetch());
  FARHAND_ASSIGN_OR_RETURN(const auto values, host.values<float>());
  return std::ranges::count(values, expected) == std::ssize(values)
             ? absl::OkStatus()
             : WrongResult();
}

// Timings of one piece of work.
class Samples {
 public:
  absl::Status Take(int count, absl::FunctionRef<absl::Status()> work) {
    for (int i = 0; i < count; ++i) {
      const auto start = std::chrono::steady_clock::now();
      FARHAND_RETURN_IF_ERROR(work());
      seconds_.push_back(std::chrono::duration<double>(
                             std::chrono::steady_clock::now() - start)
                             .count());
    }
    return absl::OkStatus();
  }

  // Requires a sample.
  double MedianSeconds() {
    const auto middle = seconds_.begin() + std::ssize(seconds_) / 2;
    std::ranges::nth_element(seconds_, middle);
    return *middle;
  }

 private:
  std::vector<double> seconds_;
};

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_BENCH_SAMPLES_H_
