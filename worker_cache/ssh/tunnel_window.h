#ifndef FARHAND_WORKER_CACHE_SSH_TUNNEL_WINDOW_H_
#define FARHAND_WORKER_CACHE_SSH_TUNNEL_WINDOW_H_

#include <cstdint>
#include <deque>

#include "absl/time/time.h"

namespace farhand::internal {

// Limits the bytes that one end of a tunnel has on their way. ssh would queue
// megabytes, and on a slow link every op and heartbeat would wait seconds
// behind them. The limit is what the link has carried in the last two round
// trips and a moment more. So it doubles until the link is full, and then keeps
// the queue short at any speed. Each `now` is a reading of one steady clock.
class TunnelWindow {
 public:
  bool HasRoom(absl::Duration now);
  void NoteSent(int64_t bytes, absl::Duration now);
  // The other end has the oldest frame that was on its way.
  void NoteReceipt(absl::Duration now);

 private:
  struct Frame {
    int64_t bytes;
    absl::Duration time;
  };

  std::deque<Frame> on_their_way_;  // With the time of their sending.
  std::deque<Frame> arrived_;       // With the time of their receipt.
  int64_t bytes_on_their_way_ = 0;
  int64_t bytes_arrived_ = 0;
  absl::Duration round_trip_ = absl::InfiniteDuration();  // The least.
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_SSH_TUNNEL_WINDOW_H_
