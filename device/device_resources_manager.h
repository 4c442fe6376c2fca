#ifndef FARHAND_DEVICE_DEVICE_RESOURCES_MANAGER_H_
#define FARHAND_DEVICE_DEVICE_RESOURCES_MANAGER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "device/device_backend.h"
#include "device/device_resources.h"

namespace farhand::internal {

// Each applies to every device.
struct DeviceOptions {
  // Dealt to threads round-robin.
  int streams_per_device = 1;
  // Likewise. May be 0.
  int stream_pools = 1;
  int streams_per_pool = 32;
  // Taken from the system on the device's first use, and kept.
  int64_t initial_memory = 0;
  // The most that tensors may hold. Default: 80% of the device's memory.
  std::optional<int64_t> memory_limit;
  // The most scratch space for each (thread, device).
  int64_t workspace_limit = int64_t{32} << 20;
};

// Gives each thread its own DeviceResources for each device, over memory pools
// and streams that all threads share. Thread-safe.
class DeviceResourcesManager {
 public:
  // A device's id is its index in `backends`.
  static absl::StatusOr<std::unique_ptr<DeviceResourcesManager>> Create(
      std::vector<std::unique_ptr<DeviceBackend>> backends,
      const DeviceOptions& options);

  // Finishes the streams' work, and destroys every thread's resources.
  ~DeviceResourcesManager();

  // Always the same object for one thread and device, and without a lock after
  // the first call. It lasts until the thread exits or the manager goes. The
  // first call for a device builds its shared parts, which holds up only other
  // users of that device.
  absl::StatusOr<DeviceResources*> ForThisThread(uint64_t device);

  // Unlike ForThisThread(), this need not take hold of the device, which
  // another process may want to have to itself. Takes a valid id.
  absl::StatusOr<MemoryPool*> MemoryOf(int device);

  int num_devices() const { return static_cast<int>(devices_.size()); }

  int64_t workspace_limit() const { return workspace_limit_; }

  // These take a valid id, and build nothing.
  const DeviceFacts& facts(int device) const;
  int64_t memory_limit(int device) const;
  int64_t bytes_in_use(int device) const;
  Copier* copier(int device) const;  // Null for the CPU.
  // See DeviceBackend::LoadLibraries().
  std::shared_ptr<Completion> LoadLibraries(int device) const;

 private:
  class SharedDevice;
  class Registry;
  class ThreadCache;

  explicit DeviceResourcesManager(int64_t workspace_limit);

  const int64_t workspace_limit_;
  std::vector<std::unique_ptr<SharedDevice>> devices_;
  const std::shared_ptr<Registry> registry_;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_DEVICE_RESOURCES_MANAGER_H_
