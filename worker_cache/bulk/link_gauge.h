#ifndef FARHAND_WORKER_CACHE_BULK_LINK_GAUGE_H_
#define FARHAND_WORKER_CACHE_BULK_LINK_GAUGE_H_

#include <cstdint>
#include <optional>

#include "absl/time/time.h"
#include "base/mutex.h"

namespace farhand::internal {

// What earlier transfers have shown of the network between this process and one
// worker, and so how the next one should travel. Thread-safe.
class LinkGauge {
 public:
  LinkGauge() = default;
  explicit LinkGauge(absl::Duration round_trip) : round_trip_(round_trip) {}

  // Stripes pay off if the network limits each connection. If the limit is the
  // processors at the two ends, as on loopback, they only cost. So after a
  // striped transfer that was very fast, the gauge tries one stripe, and keeps
  // to that while it is about as fast. After each try that is not, it waits
  // twice as long before the next.
  uint32_t ChooseStripes(int64_t size) const ABSL_LOCKS_EXCLUDED(mu_);
  void NoteTransfer(int64_t size, uint32_t stripes, absl::Duration taken)
      ABSL_LOCKS_EXCLUDED(mu_);

  // The least that was noted, since any answer may have waited for something
  // else too. Zero if none is known.
  absl::Duration round_trip() const ABSL_LOCKS_EXCLUDED(mu_);
  void NoteRoundTrip(absl::Duration round_trip) ABSL_LOCKS_EXCLUDED(mu_);

  // Whether a transfer may be eager; see WriteRequest.eager. That is worth it
  // only on a long link. The worker may have to buffer what an eager transfer
  // sends, so there is one at a time: after a yes, call EndEager().
  bool BeginEager() ABSL_LOCKS_EXCLUDED(mu_);
  void EndEager() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  mutable Mutex mu_;
  std::optional<absl::Duration> round_trip_ ABSL_GUARDED_BY(mu_);
  bool eager_ ABSL_GUARDED_BY(mu_) = false;
  bool striping_ ABSL_GUARDED_BY(mu_) = true;
  double striped_rate_ ABSL_GUARDED_BY(mu_) = 0;  // In bytes per second.
  // Both count transfers.
  int until_next_try_ ABSL_GUARDED_BY(mu_) = 0;
  int next_pause_ ABSL_GUARDED_BY(mu_) = 1;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_BULK_LINK_GAUGE_H_
