#ifndef FARHAND_DEVICE_GPU_GPU_STREAM_H_
#define FARHAND_DEVICE_GPU_GPU_STREAM_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "device/gpu/event_poller.h"
#include "device/gpu/pinned_slots.h"
#include "device/stream.h"

namespace farhand::internal {

// A stream whose work is started on the GPU's launcher thread and finished on
// its poller's. Work may follow what it reads onto the same stream before that
// has finished. If that then fails, the follower has run on garbage, which
// kernels must survive, and it inherits the failure.
class GpuStream final : public Stream {
 public:
  // The references must stay valid while it has work.
  GpuStream(GpuDriver& driver, NativeStream native,
            std::shared_ptr<ThreadPool> launcher, EventPoller& poller,
            PinnedSlots& error_words);

 private:
  class Flight;

  void Execute(std::vector<Entry> entries) override;

  GpuDriver& driver_;
  const NativeStream native_;
  EventPoller& poller_;
  PinnedSlots& error_words_;
  // When the latest timed work ended. Only the poller's thread uses it.
  int64_t last_timed_end_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_GPU_GPU_STREAM_H_
