#include "worker_cache/ssh/tunnel_window.h"

#include <algorithm>
#include <deque>

#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

struct Outcome {
  double share_of_link = 0;
  absl::Duration longest_queue;
};

// A sender that always has more, on a simulated link, for a minute.
Outcome Flood(double bytes_per_second, absl::Duration round_trip) {
  constexpr int64_t kFrame = 64 << 10;
  const absl::Duration crossing = absl::Seconds(kFrame / bytes_per_second);
  TunnelWindow window;
  Outcome outcome;
  std::deque<absl::Duration> receipts;
  absl::Duration now;
  absl::Duration link_free;
  while (now < absl::Minutes(1)) {
    while (window.HasRoom(now)) {
      window.NoteSent(kFrame, now);
      outcome.longest_queue = std::max(outcome.longest_queue, link_free - now);
      link_free = std::max(link_free, now) + crossing;
      receipts.push_back(link_free + round_trip);
    }
    now = receipts.front();
    receipts.pop_front();
    window.NoteReceipt(now);
    outcome.share_of_link += absl::FDivDuration(crossing, absl::Minutes(1));
  }
  return outcome;
}

TEST(TunnelWindow, FillsAnyLinkAndKeepsItsQueueShort) {
  for (const double rate : {1e6, 1e7, 1e8}) {
    for (const int milliseconds : {1, 30, 300}) {
      const absl::Duration round_trip = absl::Milliseconds(milliseconds);
      const Outcome outcome = Flood(rate, round_trip);
      EXPECT_GT(outcome.share_of_link, 0.9) << rate << " " << round_trip;
      EXPECT_LT(outcome.longest_queue, round_trip + absl::Milliseconds(400))
          << rate;
    }
  }
}

}  // namespace
}  // namespace farhand::internal
