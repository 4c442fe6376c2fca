// What the parts of a worker, and of one of its sessions, share.

#ifndef FARHAND_WORKER_SESSION_STATE_H_
#define FARHAND_WORKER_SESSION_STATE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "device/device_resources_manager.h"
#include "remote_mgr/remote_mgr.h"
#include "worker/executor.h"
#include "worker/replier.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {

// See v1::Stats.
struct Counters {
  std::atomic<int64_t> ops_executed = 0;
  std::atomic<int64_t> bytes_from_clients = 0;
  std::atomic<int64_t> bytes_to_clients = 0;
  std::atomic<int64_t> bytes_from_peers = 0;
  std::atomic<int64_t> bytes_to_peers = 0;
};

// Thread-safe. It lasts until every session has drained.
struct WorkerState {
  const uint64_t incarnation;
  DeviceResourcesManager& devices;
  GrpcWorkerCache& peers;
  const std::shared_ptr<ThreadPool> callbacks;
  const std::shared_ptr<Counters> counters;
  const std::function<v1::Stats()> stats;
};

// A device as one session's client names it.
struct SessionDevice {
  PlacePtr place;
  std::string label;  // "/job:worker/task:1/device:CPU:0 (host:7070)"
};

// Belongs to the session's strand, but for the constants.
struct SessionState {
  const WorkerState& worker;
  const std::vector<SessionDevice> devices;
  const std::shared_ptr<RemoteMgr> handles;
  // The way onto the strand from any thread. Copies may outlive the session,
  // and then drop the closure.
  const std::function<void(Closure)> enter;

  Replier replier;
  Executor executor;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SESSION_STATE_H_
