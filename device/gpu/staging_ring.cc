#include "device/gpu/staging_ring.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace farhand::internal {
namespace {

constexpr int64_t kSlotBytes = 1 << 20;
constexpr int kSlots = 16;

}  // namespace

// One copy. Its pieces share it, and the last to let go ends it.
class StagingRing::Job {
 public:
  Job(std::shared_ptr<Stream> stream, BufferSlice device, Done done)
      : stream(std::move(stream)),
        device(std::move(device)),
        done_(std::move(done)) {}

  ~Job() {
    device = {};
    source.Clear();
    std::move(done_)(status_);
  }

  void Note(const absl::Status& status) {
    MutexLock lock(mu_);
    status_.Update(status);
  }

  const std::shared_ptr<Stream> stream;
  BufferSlice device;
  // One of these is set.
  absl::Cord source;
  std::byte* destination = nullptr;
  int64_t started = 0;  // Under the ring's mutex.

 private:
  Done done_;
  Mutex mu_;
  absl::Status status_ ABSL_GUARDED_BY(mu_);
};

StagingRing::StagingRing(GpuDriver& driver,
                         std::shared_ptr<ThreadPool> unpacker)
    : driver_(driver),
      unpacker_(std::move(unpacker)),
      slots_(driver.CreatePinnedAllocator(), kSlotBytes,
             /*slots_in_a_block=*/1) {}

void StagingRing::ToHost(std::shared_ptr<Stream> stream, BufferSlice from,
                         std::byte* to, Done done) {
  auto job = std::make_shared<Job>(std::move(stream), std::move(from),
                                   std::move(done));
  job->destination = to;
  if (job->device.size > 0) Advance(std::move(job), 0);
}

void StagingRing::FromHost(std::shared_ptr<Stream> stream, absl::Cord from,
                           BufferSlice to, Done done) {
  auto job =
      std::make_shared<Job>(std::move(stream), std::move(to), std::move(done));
  job->source = std::move(from);
  if (job->device.size > 0) Advance(std::move(job), 0);
}

void StagingRing::FromPeer(std::shared_ptr<Stream> stream, BufferSlice from,
                           int from_ordinal, BufferSlice to, Done done) {
  const std::shared_ptr<Event> copied =
      stream->Launch({.run = [this, from = std::move(from), from_ordinal,
                              to = std::move(to)](Launch* launch) {
        return driver_.CopyFromPeer(to.data(), from.data(), from_ordinal,
                                    from.size, launch->stream());
      }});
  copied->OnResolved([copied, done = std::move(done)]() mutable {
    std::move(done)(copied->result().status());
  });
}

void StagingRing::Advance(std::shared_ptr<Job> job, int slots_freed) {
  while (true) {
    int64_t offset = 0;
    int64_t size = 0;
    {
      MutexLock lock(mu_);
      if (job != nullptr) waiting_.push_back(std::move(job));
      slots_in_use_ -= std::exchange(slots_freed, 0);
      if (waiting_.empty() || slots_in_use_ == kSlots) return;
      ++slots_in_use_;
      job = std::move(waiting_.front());
      waiting_.pop_front();
      offset = job->started;
      size = std::min(kSlotBytes, job->device.size - offset);
      job->started += size;
      if (job->started < job->device.size) waiting_.push_back(job);
    }
    StartPiece(std::exchange(job, nullptr), offset, size);
  }
}

void StagingRing::StartPiece(std::shared_ptr<Job> job, int64_t offset,
                             int64_t size) {
  const absl::StatusOr<std::byte*> taken = slots_.Take();
  if (!taken.ok()) {
    unpacker_->Schedule(
        [this, job = std::move(job), error = taken.status()]() mutable {
          EndPiece(std::move(job), error, nullptr);
        });
    return;
  }
  std::byte* const slot = *taken;
  std::byte* const on_device = job->device.data() + offset;
  const bool outbound = job->destination != nullptr;
  if (!outbound) {
    const absl::Cord piece = job->source.Subcord(offset, size);
    std::byte* end = slot;
    for (const std::string_view part : piece.Chunks())
      end = std::copy_n(reinterpret_cast<const std::byte*>(part.data()),
                        part.size(), end);
  }
  const std::shared_ptr<Event> copied = job->stream->Launch(
      {.run = [this, outbound, slot, on_device, size](Launch* launch) {
        return driver_.Copy(outbound ? slot : on_device,
                            outbound ? on_device : slot, size,
                            launch->stream());
      }});
  // Off the poller, which must stay quick, and off this stack.
  copied->OnResolved([this, copied, job = std::move(job), slot, offset,
                      size]() mutable {
    unpacker_->Schedule([this, status = copied->result().status(),
                         job = std::move(job), slot, offset, size]() mutable {
      if (status.ok() && job->destination != nullptr)
        std::memcpy(job->destination + offset, slot, size);
      EndPiece(std::move(job), status, slot);
    });
  });
}

void StagingRing::EndPiece(std::shared_ptr<Job> job, const absl::Status& status,
                           std::byte* slot) {
  job->Note(status);
  if (slot != nullptr) slots_.Return(slot);
  job.reset();
  Advance(nullptr, /*slots_freed=*/1);
}

}  // namespace farhand::internal
