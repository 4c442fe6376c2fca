#include "device/gpu/gpu_stream.h"

#include <utility>

namespace farhand::internal {
namespace {

// They share one of the driver's events, which costs half as much as a launch.
constexpr size_t kLaunchesInATurn = 32;

}  // namespace

// An entry, from its start to its finish.
class GpuStream::Flight final : public internal::Launch {
 public:
  Flight(GpuStream& stream, Entry entry)
      : stream_(stream.native_),
        error_words_(stream.error_words_),
        entry_(std::move(entry)) {}

  void Start() {
    if (entry_.Inherited().ok()) status_ = std::move(entry_.work.run)(this);
  }

  void Land(const absl::Status& fault) && {
    absl::Status status = fault;
    status.Update(status_);
    for (auto& [word, describe] : checks_) {
      if (status.ok() && word->failed != 0) status = describe(word->value);
      error_words_.Return(reinterpret_cast<std::byte*>(word));
    }
    std::move(entry_).Finish(status);
  }

  NativeStream stream() const override { return stream_; }

  void Keep(BufferPtr buffer) override {
    entry_.work.writes.push_back(std::move(buffer));
  }

  absl::StatusOr<ErrorWord*> NewErrorWord(
      absl::AnyInvocable<absl::Status(int64_t)> describe) override {
    FARHAND_ASSIGN_OR_RETURN(std::byte* const slot, error_words_.Take());
    return checks_.emplace_back(new (slot) ErrorWord(), std::move(describe))
        .first;
  }

 private:
  const NativeStream stream_;
  PinnedSlots& error_words_;
  Entry entry_;
  absl::Status status_;
  std::vector<std::pair<ErrorWord*, absl::AnyInvocable<absl::Status(int64_t)>>>
      checks_;
};

GpuStream::GpuStream(NativeStream native, std::shared_ptr<ThreadPool> launcher,
                     EventPoller& poller, PinnedSlots& error_words)
    : Stream(std::move(launcher), kLaunchesInATurn),
      native_(native),
      poller_(poller),
      error_words_(error_words) {}

void GpuStream::Execute(std::vector<Entry> entries) {
  std::vector<Flight> flights;
  flights.reserve(entries.size());
  for (Entry& entry : entries) {
    Flight& flight = flights.emplace_back(*this, std::move(entry));
    if (poller_.fault().ok()) flight.Start();
  }
  poller_.AfterQueuedWork(native_, [flights = std::move(flights)](
                                       const absl::Status& fault) mutable {
    for (Flight& flight : flights) std::move(flight).Land(fault);
  });
}

}  // namespace farhand::internal
