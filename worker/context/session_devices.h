#ifndef FARHAND_WORKER_CONTEXT_SESSION_DEVICES_H_
#define FARHAND_WORKER_CONTEXT_SESSION_DEVICES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "device/copier.h"
#include "remote_mgr/tensor_handle.h"
#include "worker/context/worker_context.h"

namespace farhand::internal {

// The index of the CPU among a worker's devices. All others are GPUs.
inline constexpr uint32_t kCpuDevice = 0;

// One device, under the names that one session's client knows it by.
struct SessionDevice {
  PlacePtr place;
  std::string short_name;  // "CPU:0"
  std::string label;       // "/job:worker/task:1/device:CPU:0 (host:7070)"
  Copier* copier;          // Null for the CPU.
};

// A worker's devices as one session sees them. Two clients may call the same
// worker by different task names, and errors use the name that the client
// chose. Immutable, so any thread may use it.
class SessionDevices {
 public:
  SessionDevices(const WorkerContext& worker, const v1::Hello& hello);

  size_t size() const { return devices_.size(); }
  // Requires a valid index. ResourcesOf() checks one that came in a message.
  const SessionDevice& operator[](size_t device) const {
    return devices_[device];
  }

  // OK unless `device` is a GPU and the worker has had a fatal GPU error.
  absl::Status Fault(uint64_t device) const {
    return device != kCpuDevice && gpu_fault_.resolved()
               ? gpu_fault_.result().status()
               : absl::OkStatus();
  }

  // The calling thread's stream, memory pool and library handles for `device`.
  // Fails if there is no such device, or if it has had a fault.
  absl::StatusOr<DeviceResources*> ResourcesOf(uint64_t device) const;

 private:
  DeviceResourcesManager& manager_;
  const Completion& gpu_fault_;
  std::vector<SessionDevice> devices_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CONTEXT_SESSION_DEVICES_H_
