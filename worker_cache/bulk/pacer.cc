#include "worker_cache/bulk/pacer.h"

#include <algorithm>

#include "worker_cache/bulk/stripes.h"

namespace farhand::internal {
namespace {

// About the most that a worker can take in, in bytes per second.
constexpr double kTopRate = 5e9;
// With two, one chunk travels while the receiver stores the other.
constexpr size_t kFewestChunks = 2;
// What a chunk may add to the round trip of an empty message. The rest is time
// in a queue, which a wider window would only make longer.
constexpr absl::Duration kLongestCrossing = absl::Microseconds(500);

}  // namespace

void Pacer::Expect(absl::Duration round_trip) {
  {
    MutexLock lock(mu_);
    expected_ = round_trip;
  }
  SendDue();
}

void Pacer::Add(v1::Chunk chunk) {
  {
    MutexLock lock(mu_);
    if (stopped_) return;
    waiting_.push_back(std::move(chunk));
  }
  SendDue();
}

void Pacer::Confirm() {
  {
    MutexLock lock(mu_);
    if (unconfirmed_.empty()) return;
    const absl::Duration taken = unconfirmed_.front().elapsed();
    quickest_ = std::min(quickest_.value_or(taken), taken);
    unconfirmed_.pop_front();
  }
  SendDue();
}

void Pacer::WhenAllSent(absl::AnyInvocable<void() &&> then) {
  {
    MutexLock lock(mu_);
    when_all_sent_ = std::move(then);
  }
  SendDue();
}

void Pacer::Stop() {
  std::deque<v1::Chunk> dropped;
  MutexLock lock(mu_);  // Unlocks before `dropped` is destroyed.
  stopped_ = true;
  dropped.swap(waiting_);
}

absl::Duration Pacer::quickest() const {
  MutexLock lock(mu_);
  return quickest_.value_or(absl::InfiniteDuration());
}

void Pacer::SendDue() {
  for (std::optional<v1::Chunk> due = TakeDue(/*sending=*/false);
       due.has_value(); due = TakeDue(/*sending=*/true))
    send_(*std::move(due));
  absl::AnyInvocable<void() &&> then;
  {
    MutexLock lock(mu_);
    if (!sending_ && waiting_.empty()) then.swap(when_all_sent_);
  }
  if (then != nullptr) std::move(then)();
}

absl::Duration Pacer::RoundTrip() const {
  if (!quickest_.has_value()) return expected_;
  if (expected_ == absl::ZeroDuration()) return *quickest_;
  return std::min(*quickest_, expected_ + kLongestCrossing);
}

std::optional<v1::Chunk> Pacer::TakeDue(bool sending) {
  MutexLock lock(mu_);
  if (sending_ && !sending) return std::nullopt;
  const double link_holds = kTopRate * absl::ToDoubleSeconds(RoundTrip());
  const size_t chunks =
      kFewestChunks + static_cast<size_t>(link_holds / kChunkBytes);
  sending_ = !waiting_.empty() && unconfirmed_.size() * stripes_ < chunks;
  if (!sending_) return std::nullopt;
  v1::Chunk due = std::move(waiting_.front());
  waiting_.pop_front();
  unconfirmed_.emplace_back();
  return due;
}

}  // namespace farhand::internal
