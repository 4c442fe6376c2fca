// The workers and devices of a session.

#ifndef FARHAND_CLIENT_STREAM_TOPOLOGY_H_
#define FARHAND_CLIENT_STREAM_TOPOLOGY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {

// A worker, as it described itself when it joined the session.
struct WorkerInfo {
  std::string label() const { return name + " (" + address + ")"; }
  bool embedded() const { return address == kEmbedded; }
  // An embedded worker has no port, and no credentials to dial with. Workers
  // that were started over SSH have credentials that no others know.
  bool MayDial(const WorkerInfo& other) const {
    return !embedded() && !other.embedded() &&
           SshAddress::HasScheme(address) ==
               SshAddress::HasScheme(other.address);
  }

  int index = 0;  // Never reused in the session.
  std::string name;
  std::string address;  // As the client dials it.
  uint32_t num_devices = 0;
  absl::Duration lease;
  std::string no_gpu_reason;
  std::shared_ptr<WorkerInterface> calls;
};
using WorkerPtr = std::shared_ptr<const WorkerInfo>;

// One device of a worker.
struct DeviceInfo : std::enable_shared_from_this<DeviceInfo> {
  std::string label() const { return name + " (" + address + ")"; }

  std::string name;
  std::string address;
  int64_t memory_limit = 0;
  int worker = 0;      // WorkerInfo::index.
  uint32_t index = 0;  // Among its worker's devices.
  bool is_gpu = false;
};
using DevicePtr = std::shared_ptr<const DeviceInfo>;

// The members of a session at one moment. With() and Without() return changed
// copies.
struct Topology {
  // Asks all the named workers for their devices in parallel, and blocks for
  // the answers. The workers get the indices from `first_index` on.
  static absl::StatusOr<Topology> Discover(GrpcWorkerCache& cache,
                                           absl::Span<const std::string> names,
                                           int first_index,
                                           absl::Time deadline);

  Topology With(const Topology& added) const;
  Topology Without(int worker) const;

  // Returns the first device that matches `name`, which may be partial, such as
  // "GPU:0". Fails if no device matches, or if devices of several jobs do.
  absl::StatusOr<DevicePtr> Find(std::string_view name) const;

  std::vector<WorkerPtr> workers;
  std::vector<DevicePtr> devices;  // GPUs first.
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_TOPOLOGY_H_
