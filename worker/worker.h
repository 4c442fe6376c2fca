#ifndef FARHAND_WORKER_WORKER_H_
#define FARHAND_WORKER_WORKER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/future.h"
#include "device/device_resources_manager.h"
#include "worker_cache/grpc_worker_env.h"
#include "worker_cache/worker_interface.h"

namespace farhand::internal {

struct WorkerOptions {
  // How peers reach it. Empty: as each client does.
  std::string advertised_address;
  // For CPU kernels, and as many for callbacks. 0 follows the cores.
  int threads = 0;
  DeviceOptions devices;
  // The worker fails this at a fatal GPU error.
  std::shared_ptr<Completion> gpu_fault = std::make_shared<Completion>();
};

// A worker, apart from how calls reach it. Its destructor closes every session
// and waits for running kernels, so it must not run on the worker's threads or
// those of `env`, which must outlive it.
absl::StatusOr<std::unique_ptr<WorkerInterface>> NewWorker(
    const WorkerOptions& options, GrpcWorkerEnv& env);

// One with an environment of its own, to embed in a client.
absl::StatusOr<std::shared_ptr<WorkerInterface>> NewEmbeddedWorker(
    const WorkerOptions& options);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_WORKER_H_
