#include "base/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/errors.h"

namespace farhand::internal {

ProgressBar::ProgressBar(std::string label, int64_t total_bytes)
    : label_(std::move(label)),
      total_(total_bytes),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      start_(absl::Now()) {}

ProgressBar::~ProgressBar() {
  if (!on_terminal_) return;
  Draw();
  std::fputc('\n', stderr);
}

void ProgressBar::Update(int64_t bytes_done) {
  done_ = bytes_done;
  if (on_terminal_ && absl::Now() - drawn_ >= absl::Milliseconds(100)) Draw();
}

void ProgressBar::Draw() {
  constexpr int kCells = 10;
  drawn_ = absl::Now();
  const int64_t percent = total_ == 0 ? 100 : 100 * done_ / total_;
  const int64_t micros =
      std::max<int64_t>(absl::ToInt64Microseconds(drawn_ - start_), 1);
  absl::FPrintF(stderr, "\r%s: [%-*s] %3d%%  %s of %s  %d MB/s\x1b[K", label_,
                kCells, std::string(percent * kCells / 100, '#'), percent,
                FormatBytes(done_), FormatBytes(total_), done_ / micros);
}

}  // namespace farhand::internal
