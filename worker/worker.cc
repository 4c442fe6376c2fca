#include "worker/worker.h"

#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "base/version.h"
#include "device/cpu/cpu_backend.h"
#include "device/gpu/gpu_backend.h"
#include "ops/registry.h"
#include "worker/calls.h"
#include "worker/gpu_loader.h"
#include "worker/session_registry.h"

namespace farhand::internal {
namespace {

class Worker final : public WorkerInterface {
 public:
  // `gpu_kernels` has the reason if there is no GPU.
  Worker(const WorkerOptions& options,
         std::unique_ptr<DeviceResourcesManager> devices,
         const absl::StatusOr<const KernelTable*>& gpu_kernels,
         GrpcWorkerEnv& env)
      : advertised_address_(options.advertised_address),
        no_gpu_reason_(gpu_kernels.status().message()),
        devices_(std::move(devices)),
        peers_(env, ClusterSpec(), {}),
        state_{SecureRandom(),
               *devices_,
               gpu_kernels.value_or(nullptr),
               options.gpu_fault,
               peers_,
               env.callbacks(),
               &counters_,
               [this] { return Stats(); }},
        sessions_(std::make_shared<SessionRegistry>(state_)) {
    options.gpu_fault->OnResolved(
        [sessions = sessions_, &fault = *options.gpu_fault] {
          for (const auto& session : sessions->All())
            session->ReportGpuFault(fault.result().status());
        });
  }

  ~Worker() override { sessions_->CloseAll(); }

  Canceller Describe(absl::Time /*deadline*/, DescribeCallback done) override {
    v1::DescribeResponse description;
    description.set_release(kRelease);
    description.set_incarnation(state_.incarnation);
    description.set_advertised_address(advertised_address_);
    description.set_no_gpu_reason(no_gpu_reason_);
    for (int id = 0; id < devices_->num_devices(); ++id) {
      v1::DeviceInfo& device = *description.add_devices();
      device.set_type(devices_->facts(id).type);
      device.set_ordinal(devices_->facts(id).ordinal);
      device.set_memory_limit(devices_->memory_limit(id));
    }
    for (const OpDef& op : AllOps()) description.add_ops(op.name);
    std::move(done)(std::move(description));
    return [] {};
  }

  SinkPtr<v1::RunRequest> Run(SinkPtr<v1::RunResponse> responses,
                              absl::Time /*deadline*/) override {
    return ServeRun(sessions_, std::move(responses));
  }
  SinkPtr<v1::PushRequest> Push(SinkPtr<v1::PushResponse> responses,
                                absl::Time /*deadline*/) override {
    return ServePush(sessions_, std::move(responses));
  }
  SinkPtr<v1::WriteRequest> Write(SinkPtr<v1::WriteResponse> responses,
                                  absl::Time /*deadline*/) override {
    return ServeWrite(sessions_, std::move(responses));
  }
  SinkPtr<v1::ReadRequest> Read(SinkPtr<v1::ReadResponse> responses,
                                absl::Time /*deadline*/) override {
    return ServeRead(sessions_, std::move(responses));
  }

 private:
  v1::Stats Stats() const {
    v1::Stats stats;
    for (const auto& session : sessions_->All())
      stats.set_handles(stats.handles() + session->num_handles());
    stats.set_bytes_in_use(devices_->bytes_in_use());
    stats.set_ops_executed(counters_.ops_executed);
    stats.set_bytes_from_clients(counters_.bytes_from_clients);
    stats.set_bytes_to_clients(counters_.bytes_to_clients);
    stats.set_bytes_from_peers(counters_.bytes_from_peers);
    stats.set_bytes_to_peers(counters_.bytes_to_peers);
    stats.set_cpu_fallbacks(counters_.cpu_fallbacks);
    return stats;
  }

  const std::string advertised_address_;
  const std::string no_gpu_reason_;
  Counters counters_;
  const std::unique_ptr<DeviceResourcesManager> devices_;
  GrpcWorkerCache peers_;
  const WorkerState state_;
  const std::shared_ptr<SessionRegistry> sessions_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerInterface>> NewWorker(
    const WorkerOptions& options, GrpcWorkerEnv& env) {
  std::vector<std::unique_ptr<DeviceBackend>> backends;
  backends.push_back(
      NewCpuBackend(options.threads > 0 ? options.threads : AvailableCores()));
  absl::StatusOr<GpuPlugin> gpus = LoadGpuPlugin();
  if (gpus.ok()) {
    for (auto& driver : gpus->drivers)
      backends.push_back(NewGpuBackend(std::move(driver), options.gpu_fault));
  }
  FARHAND_ASSIGN_OR_RETURN(
      auto devices,
      DeviceResourcesManager::Create(std::move(backends), options.devices));
  // So that a setting that the host cannot meet stops the start, not an op.
  FARHAND_RETURN_IF_ERROR(devices->ForThisThread(kCpuDevice).status());
  return std::make_unique<Worker>(
      options, std::move(devices),
      gpus.ok() ? absl::StatusOr<const KernelTable*>(gpus->kernels)
                : gpus.status(),
      env);
}

absl::StatusOr<std::shared_ptr<WorkerInterface>> NewEmbeddedWorker(
    const WorkerOptions& options) {
  struct Embedded {
    explicit Embedded(int threads) : env(/*completion_queues=*/1, threads) {}

    GrpcWorkerEnv env;
    std::unique_ptr<WorkerInterface> worker;
  };
  const auto embedded = std::make_shared<Embedded>(options.threads);
  FARHAND_ASSIGN_OR_RETURN(embedded->worker, NewWorker(options, embedded->env));
  return std::shared_ptr<WorkerInterface>(embedded, embedded->worker.get());
}

}  // namespace farhand::internal
