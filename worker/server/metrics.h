#ifndef FARHAND_WORKER_SERVER_METRICS_H_
#define FARHAND_WORKER_SERVER_METRICS_H_

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "worker/worker.h"
#include "worker_cache/cluster/address.h"

namespace prometheus {
class Collectable;
class Exposer;
class Registry;
}  // namespace prometheus

namespace farhand::internal {

// Serves a worker's counts to Prometheus, at /metrics. No label holds a
// client's text.
class Metrics {
 public:
  static absl::StatusOr<std::unique_ptr<Metrics>> Listen(
      const Address& address);
  ~Metrics();

  // With the port that it got.
  const Address& address() const { return address_; }

  // For WorkerOptions::observe_op. It may outlive this.
  std::function<void(double)> NewOpObserver();

  // `worker` must outlive this.
  void Expose(const Worker& worker);

 private:
  explicit Metrics(Address address);

  Address address_;
  const std::shared_ptr<prometheus::Registry> latencies_;
  std::shared_ptr<prometheus::Collectable> counts_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SERVER_METRICS_H_
