#ifndef FARHAND_DEVICE_GPU_DRIVER_H_
#define FARHAND_DEVICE_GPU_DRIVER_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "device/device_backend.h"
#include "device/launch.h"
#include "device/memory_pool.h"

namespace farhand::internal {

// A driver's own event: a cudaEvent_t.
using NativeEvent = void*;

// Times some of a stream's work on the GPU itself, with an event at each end.
class GpuTimer {
 public:
  virtual ~GpuTimer() = default;

  // Queues the second event. Call it once.
  virtual absl::Status Stop() = 0;
  // Requires that the stream has got past that event.
  virtual absl::StatusOr<int64_t> ElapsedNanos() = 0;
};

// The few calls that Farhand makes to one GPU. All ordering, lifetimes and
// threads lie above this, where a simulated GPU can test them.
//
// Thread-safe. No call changes which device is current on its thread.
class GpuDriver {
 public:
  virtual ~GpuDriver() = default;

  virtual const DeviceFacts& facts() const = 0;

  // Call it until it succeeds, and no more. It may outlive the driver.
  virtual absl::StatusOr<std::unique_ptr<Allocator>> CreateAllocator(
      int64_t initial_bytes, int64_t max_bytes) = 0;

  // Lets the work that is next queued on `stream` use all the memory that has
  // been allocated so far. Does not block.
  virtual absl::Status OrderAfterAllocations(NativeStream stream) = 0;

  // Host memory that the device can reach too, at the same address.
  virtual std::unique_ptr<Allocator> CreatePinnedAllocator() = 0;

  // It lasts as long as the driver, and waits for no other stream.
  virtual absl::StatusOr<NativeStream> CreateStream() = 0;

  // Readies the libraries that some kernels need, which may block for seconds.
  // After a failure, those kernels give its error until a later call succeeds.
  virtual absl::Status LoadLibraries() = 0;

  // For the calling thread.
  virtual std::unique_ptr<LibraryHandles> CreateLibraryHandles() = 0;

  // Queues a copy between this device and pinned memory, either way.
  virtual absl::Status Copy(std::byte* to, const std::byte* from, int64_t bytes,
                            NativeStream stream) = 0;

  // Queues a copy to this device from the GPU with `from_ordinal`.
  virtual absl::Status CopyFromPeer(std::byte* to, const std::byte* from,
                                    int from_ordinal, int64_t bytes,
                                    NativeStream stream) = 0;

  // An error from either of these is fatal to every GPU of the process. Once
  // HasPassed() has said yes, the event must not be used again.
  virtual absl::StatusOr<NativeEvent> Record(NativeStream stream) = 0;
  virtual absl::StatusOr<bool> HasPassed(NativeEvent event) = 0;

  // Queues the first event of a timer, which must not outlive the driver.
  virtual absl::StatusOr<std::unique_ptr<GpuTimer>> StartTimer(
      NativeStream stream) = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_GPU_DRIVER_H_
