#ifndef FARHAND_WORKER_SERVER_HEALTH_H_
#define FARHAND_WORKER_SERVER_HEALTH_H_

#include <memory>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "base/strand.h"
#include "proto/health.pb.h"
#include "worker_cache/calls/sink.h"

namespace farhand::internal {

// Implements the standard gRPC health service, grpc.health.v1.Health.
// Thread-safe; own it through a shared_ptr.
class Health : public std::enable_shared_from_this<Health> {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  explicit Health(std::shared_ptr<ThreadPool> callbacks)
      : strand_(std::make_shared<Strand>(std::move(callbacks))) {}

  // Serves one call, of Watch if `watch` is set and otherwise of Check. Returns
  // the sink for the call's request.
  SinkPtr<Request> Serve(const SinkPtr<Response>& responses, bool watch);

  // Reports NOT_SERVING from now on, and tells the current watchers.
  void StopServing();

 private:
  void Answer(const Request& request, const SinkPtr<Response>& responses,
              bool watch);

  const std::shared_ptr<Strand> strand_;
  // Use these only on `strand_`.
  Response::ServingStatus status_ = Response::SERVING;
  absl::flat_hash_set<SinkPtr<Response>> watchers_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SERVER_HEALTH_H_
