#include "tools/names/progress_meter.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/errors.h"

namespace farhand::internal {
namespace {

std::atomic<bool> signalled = false;

}  // namespace

ProgressMeter::ProgressMeter(std::string_view label, int64_t total_bytes)
    : label_(label),
      total_(total_bytes),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      start_(absl::Now()),
      while_waiting_([this] {
        Draw();
        return signalled.load();
      }) {
  struct sigaction once = {};
  once.sa_handler = [](int) { signalled = true; };
  once.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &once, nullptr);
}

ProgressMeter::~ProgressMeter() {
  drawn_ = absl::InfinitePast();
  Draw();
  if (on_terminal_) std::fputc('\n', stderr);
}

absl::Status ProgressMeter::Advance(int64_t bytes) {
  finished_ += bytes;
  current_ = std::make_shared<std::atomic<int64_t>>();
  Draw();
  return signalled ? absl::CancelledError("interrupted") : absl::OkStatus();
}

void ProgressMeter::Draw() {
  const absl::Time now = absl::Now();
  if (!on_terminal_ || now - drawn_ < absl::Milliseconds(100)) return;
  drawn_ = now;
  const int64_t done = finished_ + *current_;
  const int64_t micros =
      std::max<int64_t>(absl::ToInt64Microseconds(now - start_), 1);
  absl::FPrintF(stderr, "\r%s: %3d%%  %s of %s  %d MB/s\x1b[K", label_,
                total_ == 0 ? 100 : 100 * done / total_, FormatBytes(done),
                FormatBytes(total_), done / micros);
}

}  // namespace farhand::internal
