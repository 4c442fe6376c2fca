#ifndef FARHAND_TOOLS_NAMES_PROGRESS_METER_H_
#define FARHAND_TOOLS_NAMES_PROGRESS_METER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "base/cancel_scope.h"
#include "base/progress_bar.h"

namespace farhand::internal {

// While it lives, shows how far this thread's transfers have come, if standard
// error is a terminal. It also turns a first SIGINT or SIGTERM into an error,
// so that the command can clean up.
class ProgressMeter {
 public:
  ProgressMeter(std::string_view label, int64_t total_bytes);
  ~ProgressMeter() { Draw(); }

  // For the transfer that is next.
  const std::shared_ptr<std::atomic<int64_t>>& current() const {
    return current_;
  }

  // That transfer is over. Fails if there has been a signal.
  absl::Status Advance(int64_t bytes);

 private:
  void Draw() { bar_.Update(finished_ + *current_); }

  ProgressBar bar_;
  int64_t finished_ = 0;
  std::shared_ptr<std::atomic<int64_t>> current_ =
      std::make_shared<std::atomic<int64_t>>();
  const CancelScope while_waiting_;
};

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_NAMES_PROGRESS_METER_H_
