#ifndef FARHAND_WORKER_SERVER_HEALTH_H_
#define FARHAND_WORKER_SERVER_HEALTH_H_

#include <memory>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "base/strand.h"
#include "proto/health.pb.h"
#include "worker_cache/calls/sink.h"

namespace farhand::internal {

// gRPC's health service. Thread-safe; own it through a shared_ptr.
class Health : public std::enable_shared_from_this<Health> {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  explicit Health(std::shared_ptr<ThreadPool> callbacks)
      : strand_(std::make_shared<Strand>(std::move(callbacks))) {}

  // A call of Watch if `watch`, and else of Check.
  SinkPtr<Request> Serve(const SinkPtr<Response>& responses, bool watch);

  // For good.
  void StopServing();

 private:
  void Answer(const Request& request, const SinkPtr<Response>& responses,
              bool watch);

  const std::shared_ptr<Strand> strand_;
  // On the strand.
  Response::ServingStatus status_ = Response::SERVING;
  absl::flat_hash_set<SinkPtr<Response>> watchers_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SERVER_HEALTH_H_
