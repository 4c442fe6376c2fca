#ifndef FARHAND_DEVICE_GPU_STAGING_RING_H_
#define FARHAND_DEVICE_GPU_STAGING_RING_H_

#include <deque>
#include <memory>

#include "base/mutex.h"
#include "device/copier.h"
#include "device/gpu/pinned_slots.h"
#include "device/gpu_driver.h"

namespace farhand::internal {

// Copies through a few pinned buffers, a piece at a time, so that filling one
// overlaps the transfer of another. Copies take turns for the buffers. A buffer
// is held only while the device needs it, never while the network does, so a
// stalled reader cannot starve the rest.
class StagingRing final : public Copier {
 public:
  // The host's side of a piece that comes from the device is copied on
  // `unpacker`.
  StagingRing(GpuDriver& driver, std::shared_ptr<ThreadPool> unpacker);

  void ToHost(std::shared_ptr<Stream> stream, BufferSlice from, std::byte* to,
              Done done) override;
  void FromHost(std::shared_ptr<Stream> stream, absl::Cord from, BufferSlice to,
                Done done) override;
  void FromPeer(std::shared_ptr<Stream> stream, BufferSlice from,
                int from_ordinal, BufferSlice to, Done done) override;

 private:
  class Job;

  // Queues `job` if there is one, frees `slots_freed`, and starts what can
  // start.
  void Advance(std::shared_ptr<Job> job, int slots_freed)
      ABSL_LOCKS_EXCLUDED(mu_);
  void StartPiece(std::shared_ptr<Job> job, int64_t offset, int64_t size);
  void EndPiece(std::shared_ptr<Job> job, const absl::Status& status,
                std::byte* slot);

  GpuDriver& driver_;
  const std::shared_ptr<ThreadPool> unpacker_;
  PinnedSlots slots_;

  Mutex mu_;
  std::deque<std::shared_ptr<Job>> waiting_ ABSL_GUARDED_BY(mu_);
  int slots_in_use_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_GPU_STAGING_RING_H_
