#include "worker/worker.h"

#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "base/version.h"
#include "device/cpu/cpu_backend.h"
#include "ops/registry.h"
#include "worker/calls.h"
#include "worker/session_registry.h"

namespace farhand::internal {
namespace {

class Worker final : public WorkerInterface {
 public:
  Worker(std::string advertised_address,
         std::unique_ptr<DeviceResourcesManager> devices, GrpcWorkerEnv& env)
      : advertised_address_(std::move(advertised_address)),
        devices_(std::move(devices)),
        peers_(env, ClusterSpec(), {}),
        state_{SecureRandom(),
               *devices_,
               peers_,
               env.callbacks(),
               std::make_shared<Counters>(),
               [this] { return Stats(); }},
        sessions_(std::make_shared<SessionRegistry>(state_)) {}

  ~Worker() override { sessions_->CloseAll(); }

  Canceller Describe(absl::Time /*deadline*/, DescribeCallback done) override {
    v1::DescribeResponse description;
    description.set_release(kRelease);
    description.set_incarnation(state_.incarnation);
    description.set_advertised_address(advertised_address_);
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
    const Counters& counters = *state_.counters;
    stats.set_ops_executed(counters.ops_executed);
    stats.set_bytes_from_clients(counters.bytes_from_clients);
    stats.set_bytes_to_clients(counters.bytes_to_clients);
    stats.set_bytes_from_peers(counters.bytes_from_peers);
    stats.set_bytes_to_peers(counters.bytes_to_peers);
    return stats;
  }

  const std::string advertised_address_;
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
  FARHAND_ASSIGN_OR_RETURN(
      auto devices,
      DeviceResourcesManager::Create(std::move(backends), options.devices));
  // So that a setting that the host cannot meet stops the start, not an op.
  FARHAND_RETURN_IF_ERROR(devices->ForThisThread(0).status());
  return std::make_unique<Worker>(options.advertised_address,
                                  std::move(devices), env);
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
