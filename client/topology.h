// The workers and devices of a session, as found when it connected.

#ifndef FARHAND_CLIENT_TOPOLOGY_H_
#define FARHAND_CLIENT_TOPOLOGY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "remote_mgr/tensor_handle.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {

struct WorkerInfo {
  std::string label() const { return name + " (" + address + ")"; }

  std::string name;
  std::string address;       // As the client dials it.
  std::string peer_address;  // As other workers do.
  uint64_t incarnation = 0;
  std::string no_gpu_reason;
  std::shared_ptr<WorkerInterface> calls;
};

struct DeviceInfo {
  std::string label() const { return name + " (" + address + ")"; }

  std::string name;
  std::string address;
  int64_t memory_limit = 0;
  int worker = 0;  // Its index in Topology::workers.
  bool is_gpu = false;
  PlacePtr place;
};
using DevicePtr = std::shared_ptr<const DeviceInfo>;

struct Topology {
  // Asks all of the cache's workers at once, and blocks for their answers.
  static absl::StatusOr<Topology> Discover(GrpcWorkerCache& cache,
                                           absl::Time deadline);

  // The first device that has every part of `name`.
  absl::StatusOr<DevicePtr> Find(std::string_view name) const;

  std::vector<WorkerInfo> workers;
  std::vector<DevicePtr> devices;  // GPUs first.
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_TOPOLOGY_H_
