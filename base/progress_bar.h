#ifndef FARHAND_BASE_PROGRESS_BAR_H_
#define FARHAND_BASE_PROGRESS_BAR_H_

#include <cstdint>
#include <string>

#include "absl/time/time.h"

namespace farhand::internal {

// Shows how far a transfer has come, on one line of standard error, if that is
// a terminal. Thread-compatible.
class ProgressBar {
 public:
  ProgressBar(std::string label, int64_t total_bytes);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  // Draws the last state, and ends the line.
  ~ProgressBar();

  bool visible() const { return on_terminal_; }

  // It draws at most ten times a second, so call it as often as is handy.
  void Update(int64_t bytes_done);

 private:
  void Draw();

  const std::string label_;
  const int64_t total_;
  const bool on_terminal_;
  const absl::Time start_;
  absl::Time drawn_ = absl::InfinitePast();
  int64_t done_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_PROGRESS_BAR_H_
