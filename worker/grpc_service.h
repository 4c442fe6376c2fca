#ifndef FARHAND_WORKER_GRPC_SERVICE_H_
#define FARHAND_WORKER_GRPC_SERVICE_H_

#include <memory>
#include <vector>

#include "base/future.h"
#include "worker_cache/polled_queue.h"
#include "worker_cache/worker_interface.h"

namespace grpc {
class ServerBuilder;
}  // namespace grpc

namespace farhand::internal {

// Hands the calls that a gRPC server accepts to a worker.
class GrpcService {
 public:
  GrpcService();
  ~GrpcService();

  void AddTo(grpc::ServerBuilder& builder);

  // Accepts calls on the server's `queues` until it shuts down. `worker` must
  // last until the queues have shut down too.
  // The health check says "not serving" once `fault` has resolved.
  void Serve(WorkerInterface& worker,
             const std::shared_ptr<const Completion>& fault,
             const std::vector<std::shared_ptr<PolledQueue>>& queues);

 private:
  struct Methods;

  const std::unique_ptr<Methods> methods_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_GRPC_SERVICE_H_
