#ifndef FARHAND_WORKER_WORKER_H_
#define FARHAND_WORKER_WORKER_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "worker/context/counters.h"
#include "worker/context/options.h"
#include "worker_cache/calls/worker_interface.h"
#include "worker_cache/grpc/grpc_worker_env.h"

namespace farhand::internal {

// The reason for having no GPU that a worker gives when it was told to use
// none.
inline constexpr std::string_view kGpusSwitchedOff = "GPUs are switched off";

// A worker, apart from how calls reach it. Thread-safe. Its destructor ends
// every session and waits for running kernels, so it must not run on the
// worker's threads or those of its environment, which must outlive it.
class Worker : public WorkerInterface {
 public:
  virtual v1::WorkerReport Report() const = 0;
  virtual Counters& counters() = 0;

  // Tells each client that its session is gone, and refuses new ones.
  virtual void EndSessions() = 0;
};

absl::StatusOr<std::unique_ptr<Worker>> NewWorker(const WorkerOptions& options,
                                                  GrpcWorkerEnv& env);

// A worker to embed in a client. It has threads of its own, and no lease: its
// sessions last exactly as long as their op streams.
absl::StatusOr<std::shared_ptr<WorkerInterface>> NewEmbeddedWorker(
    WorkerOptions options);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_WORKER_H_
