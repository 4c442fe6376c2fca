#include "tools/names/progress_meter.h"

#include <csignal>
#include <string>

namespace farhand::internal {
namespace {

std::atomic<bool> signalled = false;

}  // namespace

ProgressMeter::ProgressMeter(std::string_view label, int64_t total_bytes)
    : bar_(std::string(label), total_bytes), while_waiting_([this] {
        Draw();
        return signalled.load();
      }) {
  struct sigaction once = {};
  once.sa_handler = [](int) { signalled = true; };
  once.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &once, nullptr);
}

absl::Status ProgressMeter::Advance(int64_t bytes) {
  finished_ += bytes;
  current_ = std::make_shared<std::atomic<int64_t>>();
  Draw();
  return signalled ? absl::CancelledError("interrupted") : absl::OkStatus();
}

}  // namespace farhand::internal
