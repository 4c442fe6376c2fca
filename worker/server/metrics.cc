#include "worker/server/metrics.h"

#include <exception>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "prometheus/counter.h"
#include "prometheus/exposer.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"

namespace farhand::internal {
namespace {

// Reads the worker's counters at each scrape, so that ops do no extra work for
// Prometheus.
class WorkerCounts final : public prometheus::Collectable {
 public:
  explicit WorkerCounts(const Worker& worker) : worker_(worker) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    prometheus::Registry registry;
    const auto add = [&](auto builder, const char* name, const char* help,
                         uint64_t value,
                         const prometheus::Labels& labels = {}) {
      builder.Name(absl::StrCat("farhand_", name))
          .Help(help)
          .Register(registry)
          .Add(labels)
          .Increment(static_cast<double>(value));
    };
    const auto counter = prometheus::BuildCounter();
    const auto gauge = prometheus::BuildGauge();

    const v1::WorkerReport report = worker_.Report();
    const v1::Stats& stats = report.stats();
    add(gauge, "build_info", "The release, as a label.", 1,
        {{"release", report.description().release()}});
    add(gauge, "sessions", "Open sessions.", report.sessions());
    add(gauge, "handles", "Handles in all sessions.", stats.handles());
    add(gauge, "gpu_fault", "1 after a fatal GPU error.",
        report.has_gpu_fault() ? 1 : 0);
    add(counter, "ops_total", "Ops that succeeded.", stats.ops_executed());
    add(counter, "ops_cancelled_total", "Ops that nobody wanted any more.",
        stats.ops_cancelled());
    add(counter, "cpu_fallbacks_total", "GPU ops that ran on the CPU.",
        stats.cpu_fallbacks());
    for (const auto& [path, bytes] :
         {std::pair("from_clients", stats.bytes_from_clients()),
          std::pair("to_clients", stats.bytes_to_clients()),
          std::pair("from_peers", stats.bytes_from_peers()),
          std::pair("to_peers", stats.bytes_to_peers())}) {
      add(counter, "transferred_bytes_total", "Elements that were moved.",
          bytes, {{"path", path}});
    }
    for (const auto& [kind, count] : report.errors()) {
      add(counter, "errors_total", "Errors, counted where they began.", count,
          {{"kind", kind}});
    }
    for (int id = 0; id < report.bytes_in_use_size(); ++id) {
      const v1::DeviceInfo& device = report.description().devices(id);
      const prometheus::Labels labels = {
          {"device", absl::StrCat(device.type(), ":", device.ordinal())}};
      add(gauge, "memory_used_bytes", "Held by tensors or reserved for them.",
          report.bytes_in_use(id), labels);
      add(gauge, "memory_limit_bytes", "The most that tensors may hold.",
          device.memory_limit(), labels);
    }
    return registry.Collect();
  }

 private:
  const Worker& worker_;
};

}  // namespace

Metrics::Metrics(Address address)
    : address_(std::move(address)),
      latencies_(std::make_shared<prometheus::Registry>()) {}

Metrics::~Metrics() = default;

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Listen(
    const Address& address) {
  std::unique_ptr<Metrics> metrics(new Metrics(address));
  try {
    metrics->exposer_ =
        std::make_unique<prometheus::Exposer>(address.ToString());
  } catch (const std::exception& error) {  // Exposer fails only by throwing.
    return absl::UnavailableError(error.what());
  }
  metrics->address_.port = metrics->exposer_->GetListeningPorts().front();
  return metrics;
}

std::function<void(double)> Metrics::NewOpObserver() {
  prometheus::Histogram& histogram =
      prometheus::BuildHistogram()
          .Name("farhand_op_duration_seconds")
          .Help("From an op's arrival to its end, waits included.")
          .Register(*latencies_)
          .Add({}, prometheus::Histogram::BucketBoundaries{
                       1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100});
  return [keep = latencies_, &histogram](double seconds) {
    histogram.Observe(seconds);
  };
}

void Metrics::Expose(const Worker& worker) {
  counts_ = std::make_shared<WorkerCounts>(worker);
  exposer_->RegisterCollectable(counts_);
  exposer_->RegisterCollectable(latencies_);
}

}  // namespace farhand::internal
