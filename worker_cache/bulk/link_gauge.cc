#include "worker_cache/bulk/link_gauge.h"

#include <algorithm>
#include <utility>

#include "worker_cache/calls/worker_interface.h"

namespace farhand::internal {
namespace {

// Below this length, a stripe would not pay for its call.
constexpr int64_t kShortestStripe = 4 << 20;
constexpr double kVeryFastRate = 2e9;
constexpr double kAboutAsFast = 0.7;
constexpr int kLongestPause = 64;
constexpr absl::Duration kLongLink = absl::Milliseconds(2);

}  // namespace

uint32_t LinkGauge::ChooseStripes(int64_t size) const {
  MutexLock lock(mu_);
  return std::clamp<int64_t>(size / kShortestStripe, 1,
                             striping_ ? kBulkConnections : 1);
}

void LinkGauge::NoteTransfer(int64_t size, uint32_t stripes,
                             absl::Duration taken) {
  const double rate = static_cast<double>(size) / absl::ToDoubleSeconds(taken);
  MutexLock lock(mu_);
  // It says nothing about a choice that was not open, or has since changed.
  if (size < 2 * kShortestStripe || striping_ != (stripes > 1)) return;
  if (striping_) {
    striped_rate_ = rate;
    until_next_try_ = std::max(until_next_try_ - 1, 0);
    striping_ = until_next_try_ > 0 || rate < kVeryFastRate;
  } else if (rate >= kAboutAsFast * striped_rate_) {
    next_pause_ = 1;
  } else {
    striping_ = true;
    until_next_try_ = next_pause_;
    next_pause_ = std::min(2 * next_pause_, kLongestPause);
  }
}

absl::Duration LinkGauge::round_trip() const {
  MutexLock lock(mu_);
  return round_trip_.value_or(absl::ZeroDuration());
}

void LinkGauge::NoteRoundTrip(absl::Duration round_trip) {
  MutexLock lock(mu_);
  round_trip_ = std::min(round_trip_.value_or(round_trip), round_trip);
}

bool LinkGauge::BeginEager() {
  MutexLock lock(mu_);
  return round_trip_ >= kLongLink && !std::exchange(eager_, true);
}

void LinkGauge::EndEager() {
  MutexLock lock(mu_);
  eager_ = false;
}

}  // namespace farhand::internal
