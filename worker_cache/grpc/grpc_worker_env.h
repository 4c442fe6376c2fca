#ifndef FARHAND_WORKER_CACHE_GRPC_GRPC_WORKER_ENV_H_
#define FARHAND_WORKER_CACHE_GRPC_GRPC_WORKER_ENV_H_

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/thread_pool.h"
#include "worker_cache/grpc/polled_queue.h"

namespace farhand::internal {

// The threads that a GrpcWorkerCache uses: one for each completion queue, and a
// pool for callbacks. The environment must outlive its caches. Because a cache
// owns no thread, a callback may destroy its cache. Thread-safe.
class GrpcWorkerEnv {
 public:
  // A count of 0 is chosen from the number of cores.
  explicit GrpcWorkerEnv(int completion_queues = 0, int threads = 0);

  // For a server, which has to make the queues itself. Serving and calling on
  // the same queues saves a hand-off between threads for each message.
  GrpcWorkerEnv(
      int completion_queues, int threads,
      absl::FunctionRef<std::unique_ptr<grpc::CompletionQueue>()> new_queue);

  GrpcWorkerEnv(const GrpcWorkerEnv&) = delete;
  GrpcWorkerEnv& operator=(const GrpcWorkerEnv&) = delete;

  ~GrpcWorkerEnv() { Shutdown(); }

  // Cancels the calls in flight, runs their callbacks, and joins the threads.
  // Later calls fail at once. Call from a single thread, which must not be one
  // of this environment's.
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
