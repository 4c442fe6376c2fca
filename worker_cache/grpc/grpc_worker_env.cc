#include "worker_cache/grpc/grpc_worker_env.h"

#include <algorithm>

#include "base/host_limits.h"
#include "grpcpp/completion_queue.h"
#include "worker_cache/grpc/grpc_settings.h"

namespace farhand::internal {
namespace {

int OrByCores(int count, int cores_for_each) {
  return count > 0 ? count : std::clamp(UsableCores() / cores_for_each, 1, 8);
}

}  // namespace

GrpcWorkerEnv::GrpcWorkerEnv(int completion_queues, int threads)
    : GrpcWorkerEnv(completion_queues, threads,
                    [] { return std::make_unique<grpc::CompletionQueue>(); }) {}

GrpcWorkerEnv::GrpcWorkerEnv(
    int completion_queues, int threads,
    absl::FunctionRef<std::unique_ptr<grpc::CompletionQueue>()> new_queue)
    : callbacks_(
          std::make_shared<ThreadPool>("farhand-call", OrByCores(threads, 2))),
      queues_(OrByCores(completion_queues, 8)) {
  KeepGrpcRunning();
  for (auto& queue : queues_)
    queue = std::make_shared<PolledQueue>(new_queue());
}

void GrpcWorkerEnv::Shutdown() {
  for (const auto& queue : queues_) queue->Shutdown();
  callbacks_->Shutdown();
}

}  // namespace farhand::internal
