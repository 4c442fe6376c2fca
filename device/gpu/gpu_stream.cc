#include "device/gpu/gpu_stream.h"

#include <algorithm>
#include <utility>

#include "device/timed_launch.h"

namespace farhand::internal {
namespace {

// They share one of the driver's events, which costs half as much as a launch.
constexpr size_t kLaunchesInATurn = 32;

}  // namespace

// An entry, from its start to its finish.
class GpuStream::Flight final : public TimedLaunch {
 public:
  Flight(GpuStream& stream, Entry entry)
      : driver_(stream.driver_),
        stream_(stream.native_),
        error_words_(stream.error_words_),
        last_timed_end_(stream.last_timed_end_),
        entry_(std::move(entry)) {}

  // The work fails with `readiness`, if that is an error.
  void Start(const absl::Status& readiness) {
    status_ = readiness;
    if (status_.ok() && entry_.Inherited().ok())
      status_.Update(std::move(entry_.work.run)(this));
    if (timer_ != nullptr && !timer_->Stop().ok()) timer_ = nullptr;
    entry_.Started(/*may_fail=*/!status_.ok() || !checks_.empty());
  }

  void Land(const absl::Status& fault) && {
    absl::Status status = fault;
    status.Update(status_);
    for (auto& [word, describe] : checks_) {
      if (status.ok() && word->failed != 0) status = describe(word->value);
      error_words_.Return(reinterpret_cast<std::byte*>(word));
    }
    if (span_ != nullptr) FillInSpan();
    kept_.clear();
    std::move(entry_).Finish(status);
  }

  NativeStream stream() const override { return stream_; }

  void Keep(BufferPtr buffer) override {
    kept_.push_back(std::move(buffer));
    status_.Update(driver_.OrderAfterAllocations(stream_));
  }

  absl::StatusOr<ErrorWord*> NewErrorWord(
      absl::AnyInvocable<absl::Status(int64_t)> describe) override {
    FARHAND_ASSIGN_OR_RETURN(std::byte* const slot, error_words_.Take());
    return checks_.emplace_back(new (slot) ErrorWord(), std::move(describe))
        .first;
  }

  void Time(TimeSpan& span) override {
    span_ = &span;
    span.start = SteadyNanos();
    timer_ = driver_.StartTimer(stream_).value_or(nullptr);
  }

 private:
  // The GPU says how long the work took, but not when. It began once it was
  // queued and the work before it had ended. If the timer has failed, the work
  // is taken to have lasted until now.
  void FillInSpan() {
    span_->start = std::max(span_->start, last_timed_end_);
    const int64_t longest = SteadyNanos() - span_->start;
    const int64_t elapsed =
        timer_ != nullptr ? timer_->ElapsedNanos().value_or(longest) : longest;
    last_timed_end_ = span_->end = span_->start + std::min(elapsed, longest);
    timer_ = nullptr;
  }

  GpuDriver& driver_;
  const NativeStream stream_;
  PinnedSlots& error_words_;
  int64_t& last_timed_end_;
  Entry entry_;
  absl::Status status_;
  TimeSpan* span_ = nullptr;  // Null unless the work is timed.
  std::unique_ptr<GpuTimer> timer_;
  std::vector<BufferPtr> kept_;
  std::vector<std::pair<ErrorWord*, absl::AnyInvocable<absl::Status(int64_t)>>>
      checks_;
};

GpuStream::GpuStream(GpuDriver& driver, NativeStream native,
                     std::shared_ptr<ThreadPool> launcher, EventPoller& poller,
                     PinnedSlots& error_words)
    : Stream(std::move(launcher), kLaunchesInATurn),
      driver_(driver),
      native_(native),
      poller_(poller),
      error_words_(error_words) {}

void GpuStream::Execute(std::vector<Entry> entries) {
  // The entries' buffers were allocated before they were queued.
  const absl::Status readiness = driver_.OrderAfterAllocations(native_);
  std::vector<Flight> flights;
  flights.reserve(entries.size());
  for (Entry& entry : entries) {
    Flight& flight = flights.emplace_back(*this, std::move(entry));
    if (poller_.fault().ok()) flight.Start(readiness);
  }
  poller_.AfterQueuedWork(native_, [flights = std::move(flights)](
                                       const absl::Status& fault) mutable {
    for (Flight& flight : flights) std::move(flight).Land(fault);
  });
}

}  // namespace farhand::internal
