#include "device/gpu/event_poller.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "base/errors.h"
#include "base/thread_pool.h"

namespace farhand::internal {

EventPoller::EventPoller(GpuDriver& driver, std::shared_ptr<Completion> fault)
    : driver_(driver),
      fault_(std::move(fault)),
      thread_(StartThread("farhand-events", [this] { Poll(); })) {}

void EventPoller::AfterQueuedWork(NativeStream stream, Callback callback) {
  Marker marker = {stream, driver_.Record(stream), std::move(callback)};
  MutexLock lock(mu_);
  new_markers_.push_back(std::move(marker));
  added_.Signal();
}

void EventPoller::Shutdown() {
  if (!thread_.joinable()) return;
  {
    MutexLock lock(mu_);
    stopping_ = true;
    added_.Signal();
  }
  thread_.join();
}

void EventPoller::Poll() {
  // It spins at first, as most kernels take less than a sleep does. Then it
  // naps for a fraction of the time that it has waited, which bounds the delay
  // that it adds to that fraction.
  constexpr absl::Duration kSpin = absl::Microseconds(100);
  constexpr absl::Duration kLongestNap = absl::Milliseconds(1);
  absl::Time last_progress = absl::Now();
  while (true) {
    std::vector<Marker> arrivals;
    {
      MutexLock lock(mu_);
      if (new_markers_.empty() && watched_.empty()) {
        if (stopping_) return;
        added_.Wait(mu_);
      } else if (const absl::Time now = absl::Now();
                 new_markers_.empty() && now - last_progress > kSpin) {
        added_.Wait(mu_,
                    now + std::min((now - last_progress) / 32, kLongestNap));
      }
      arrivals.swap(new_markers_);
    }
    for (Marker& marker : arrivals)
      watched_[marker.stream].push_back(std::move(marker));
    if (Sweep() || !arrivals.empty()) {
      last_progress = absl::Now();
    } else {
      std::this_thread::yield();
    }
  }
}

bool EventPoller::Sweep() {
  bool any = false;
  for (auto& [stream, markers] : watched_) {
    for (; !markers.empty() && HasPassed(markers.front());
         markers.pop_front()) {
      std::move(markers.front().callback)(fault());
      any = true;
    }
  }
  absl::erase_if(watched_,
                 [](const auto& entry) { return entry.second.empty(); });
  return any;
}

// Even after a fault it asks, since another GPU's work may still be running and
// using its buffers.
bool EventPoller::HasPassed(const Marker& marker) {
  const absl::StatusOr<bool> passed = marker.event.ok()
                                          ? driver_.HasPassed(*marker.event)
                                          : marker.event.status();
  if (passed.ok()) return *passed;
  fault_->Finish(absl::InternalError(
      absl::StrCat("fatal error on GPU ", driver_.facts().ordinal, ": ",
                   passed.status().message(),
                   "; all of this worker's GPU tensors are lost, and it must "
                   "be restarted")));
  return true;
}

}  // namespace farhand::internal
