#ifndef FARHAND_DEVICE_DEVICE_BACKEND_H_
#define FARHAND_DEVICE_DEVICE_BACKEND_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "device/copier.h"
#include "device/memory_pool.h"
#include "device/stream.h"

namespace farhand::internal {

struct DeviceFacts {
  std::string type;  // As in a device name: "CPU".
  int ordinal = 0;
  int64_t total_memory = 0;
};

// What a library such as cuBLAS needs for one thread on one device.
class LibraryHandles {
 public:
  virtual ~LibraryHandles() = default;
};

// Makes the parts of one device for DeviceResourcesManager. Thread-safe.
class DeviceBackend {
 public:
  virtual ~DeviceBackend() = default;

  virtual const DeviceFacts& facts() const = 0;

  // An allocator that starts with `initial_bytes` at hand, and that will be
  // asked for about `max_bytes` at most.
  virtual absl::StatusOr<std::unique_ptr<Allocator>> CreateAllocator(
      int64_t initial_bytes, int64_t max_bytes) = 0;

  virtual absl::StatusOr<std::shared_ptr<Stream>> CreateStream() = 0;

  // Starts to load the libraries that some kernels need, unless that is under
  // way. Returns what to wait for before launching one, or null if nothing.
  virtual std::shared_ptr<Completion> LoadLibraries() { return nullptr; }

  // For the calling thread. Null if the device needs none.
  virtual std::unique_ptr<LibraryHandles> CreateLibraryHandles() {
    return nullptr;
  }

  // Null if the device's memory is the host's.
  virtual Copier* copier() { return nullptr; }

  // Finishes the streams' work and joins the device's threads.
  virtual void Shutdown() = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_DEVICE_BACKEND_H_
