#ifndef FARHAND_WORKER_SERVER_GRPC_SERVICE_H_
#define FARHAND_WORKER_SERVER_GRPC_SERVICE_H_

#include <memory>
#include <string>
#include <vector>

#include "worker/server/health.h"
#include "worker/worker.h"
#include "worker_cache/grpc/polled_queue.h"

namespace grpc {
class AsyncGenericService;
class ServerBuilder;
}  // namespace grpc

namespace farhand::internal {

// Hands the calls that a gRPC server accepts to a worker, or to the health and
// reflection services. gRPC has its own versions of those two services, but
// they poll on extra threads that take socket events away from Farhand's
// threads, which halves the speed of transfers.
class GrpcService {
 public:
  struct Handlers {
    Worker& worker;
    std::shared_ptr<Health> health;
    // Unless the token is empty, every call to `worker` must carry it.
    std::string token;
  };

  GrpcService();
  ~GrpcService();

  // Call before the server is built.
  void AddTo(grpc::ServerBuilder& builder);

  // Accepts calls on the server's `queues` until it shuts down. The worker must
  // last until the queues have shut down too.
  void Serve(const Handlers& handlers,
             const std::vector<std::shared_ptr<PolledQueue>>& queues);

 private:
  const std::unique_ptr<grpc::AsyncGenericService> service_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SERVER_GRPC_SERVICE_H_
