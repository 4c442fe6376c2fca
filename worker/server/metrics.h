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

// Serves a worker's counters to Prometheus, over HTTP at /metrics. No label
// contains text that came from a client.
class Metrics {
 public:
  static absl::StatusOr<std::unique_ptr<Metrics>> Listen(
      const Address& address);
  ~Metrics();

  // The listening address, with the port that was actually bound.
  const Address& address() const { return address_; }

  // Returns a function for WorkerOptions::observe_op, which feeds the histogram
  // of op durations. The function may outlive this object.
  std::function<void(double)> NewOpObserver();

  // Starts to serve the metrics of `worker`, which must outlive this object.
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
