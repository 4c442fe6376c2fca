#ifndef FARHAND_WORKER_CACHE_GRPC_GRPC_WORKER_ENV_H_
#define FARHAND_WORKER_CACHE_GRPC_GRPC_WORKER_ENV_H_

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/thread_pool.h"
#include "worker_cache/grpc/polled_queue.h"

namespace farhand::internal {

// The threads behind worker caches: one for each completion queue, and a pool
// for callbacks. It must outlive its caches, and in return a callback may
// destroy its cache. Thread-safe.
class GrpcWorkerEnv {
 public:
  // A count of 0 follows the number of cores.
  explicit GrpcWorkerEnv(int completion_queues = 0, int threads = 0);

  // For a server, which has to make the queues itself. Serving and calling on
  // the same queues saves a hand-off between threads for each message.
  GrpcWorkerEnv(
      int completion_queues, int threads,
      absl::FunctionRef<std::unique_ptr<grpc::CompletionQueue>()> new_queue);

  GrpcWorkerEnv(const GrpcWorkerEnv&) = delete;
  GrpcWorkerEnv& operator=(const GrpcWorkerEnv&) = delete;

  ~GrpcWorkerEnv() { Shutdown(); }

  // Cancels the calls in flight, runs their callbacks, and joins. Later calls
  // fail at once. Call from one thread, which must not be one of its own.
  void Shutdown();

  const std::vector<std::shared_ptr<PolledQueue>>& queues() const {
    return queues_;
  }

  // For short work that does not block.
  const std::shared_ptr<ThreadPool>& callbacks() const { return callbacks_; }

 private:
  const std::shared_ptr<ThreadPool> callbacks_;
  std::vector<std::shared_ptr<PolledQueue>> queues_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_GRPC_GRPC_WORKER_ENV_H_
