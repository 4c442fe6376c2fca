#ifndef FARHAND_TOOLS_NAMES_PROGRESS_METER_H_
#define FARHAND_TOOLS_NAMES_PROGRESS_METER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/cancel_scope.h"

namespace farhand::internal {

// While it lives, shows how far this thread's transfers have come, if standard
// error is a terminal. It also turns a first SIGINT or SIGTERM into an error,
// so that the command can clean up.
class ProgressMeter {
 public:
  ProgressMeter(std::string_view label, int64_t total_bytes);
  ~ProgressMeter();

  // For the transfer that is next.
  const std::shared_ptr<std::atomic<int64_t>>& current() const {
    return current_;
  }

  // That transfer is over. Fails if there has been a signal.
  absl::Status Advance(int64_t bytes);

 private:
  void Draw();

  const std::string_view label_;
  const int64_t total_;
  const bool on_terminal_;
  const absl::Time start_;
  absl::Time drawn_ = absl::InfinitePast();
  int64_t finished_ = 0;
  std::shared_ptr<std::atomic<int64_t>> current_ =
      std::make_shared<std::atomic<int64_t>>();
  const CancelScope while_waiting_;
};

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_NAMES_PROGRESS_METER_H_
