#include "worker_cache/ssh/tunnel_window.h"

#include <algorithm>

namespace farhand::internal {

bool TunnelWindow::HasRoom(absl::Duration now) {
  constexpr int64_t kLeastBytes = 128 << 10;
  const absl::Duration recently = 2 * round_trip_ + absl::Milliseconds(50);
  for (; !arrived_.empty() && now - arrived_.front().time > recently;
       arrived_.pop_front())
    bytes_arrived_ -= arrived_.front().bytes;
  return bytes_on_their_way_ < kLeastBytes + bytes_arrived_;
}

void TunnelWindow::NoteSent(int64_t bytes, absl::Duration now) {
  on_their_way_.push_back({bytes, now});
  bytes_on_their_way_ += bytes;
}

void TunnelWindow::NoteReceipt(absl::Duration now) {
  if (on_their_way_.empty()) return;
  const auto [bytes, sent] = on_their_way_.front();
  on_their_way_.pop_front();
  bytes_on_their_way_ -= bytes;
  round_trip_ = std::min(round_trip_, now - sent);
  arrived_.push_back({bytes, now});
  bytes_arrived_ += bytes;
}

}  // namespace farhand::internal
