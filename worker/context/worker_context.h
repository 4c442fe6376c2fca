#ifndef FARHAND_WORKER_CONTEXT_WORKER_CONTEXT_H_
#define FARHAND_WORKER_CONTEXT_WORKER_CONTEXT_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "base/thread_pool.h"
#include "device/device_resources_manager.h"
#include "kernels/kernel.h"
#include "worker/context/counters.h"
#include "worker/context/op_catalog.h"
#include "worker/context/options.h"
#include "worker/store/data_folder.h"
#include "worker/store/name_table.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {

// The services of a worker that all of its sessions use. Each member is either
// constant or thread-safe. The worker keeps them alive until the last task of
// its last session has finished.
struct WorkerContext {
  const WorkerOptions options;
  // Random, and new each time the worker starts.
  const uint64_t incarnation;
  DeviceResourcesManager& devices;
  const KernelTable* const gpu_kernels;  // Null on a worker without a GPU.
  const OpCatalog ops;
  NameTable& names;
  DataFolder* const data;  // Null on a worker without --data_dir.
  GrpcWorkerCache& peers;
  const std::shared_ptr<ThreadPool> callbacks;
  const std::shared_ptr<PolledQueue> timers;
  Counters* const counters;
  const std::function<v1::Stats()> stats;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CONTEXT_WORKER_CONTEXT_H_
