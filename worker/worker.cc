#include "worker/worker.h"

#include <utility>
#include <vector>

#include "base/host_limits.h"
#include "base/status_macros.h"
#include "base/version.h"
#include "device/cpu/cpu_backend.h"
#include "device/gpu/gpu_backend.h"
#include "kernels/cpu/blas_access.h"
#include "ops/registry.h"
#include "worker/gpu_loader.h"
#include "worker/session/call_handlers.h"
#include "worker/session/session_registry.h"

namespace farhand::internal {
namespace {

v1::DescribeResponse DescriptionOf(const WorkerContext& worker,
                                   const absl::Status& gpus) {
  v1::DescribeResponse description;
  description.set_release(kRelease);
  description.set_incarnation(worker.incarnation);
  description.set_advertised_address(worker.options.advertised_address);
  description.set_no_gpu_reason(gpus.message());
  description.set_lease_ms(absl::ToInt64Milliseconds(worker.options.lease));
  for (int id = 0; id < worker.devices.num_devices(); ++id) {
    v1::DeviceInfo& device = *description.add_devices();
    device.set_type(worker.devices.facts(id).type);
    device.set_ordinal(worker.devices.facts(id).ordinal);
    device.set_memory_limit(worker.devices.memory_limit(id));
  }
  for (const OpDef& op : AllOps()) description.add_ops(op.name);
  for (const CustomOp& op : worker.options.custom_ops)
    description.add_ops(op.name);
  return description;
}

void ReportOnNames(const NameTable& names, v1::WorkerReport& report) {
  constexpr size_t kNamesReported = 100;
  report.set_names_bytes(names.bytes());
  for (const auto& tensor : names.Largest(kNamesReported)) {
    v1::NameReport& entry = *report.add_largest_names();
    entry.set_name(tensor->name.substr(0, kMaxNameBytes));
    entry.set_device(tensor->device);
    entry.set_bytes(tensor->value.buffer->size());
  }
}

ChannelOptions PeerChannels(const WorkerOptions& options) {
  ChannelOptions channels = {.credentials = options.credentials};
  if (options.lease != absl::ZeroDuration()) channels.lease = options.lease;
  return channels;
}

class WorkerImpl final : public Worker {
 public:
  // If the worker has no GPU, `gpu_kernels` is the error that says why.
  WorkerImpl(const WorkerOptions& options,
             std::unique_ptr<DeviceResourcesManager> devices,
             const absl::StatusOr<const KernelTable*>& gpu_kernels,
             OpCatalog ops, std::unique_ptr<DataFolder> data,
             GrpcWorkerEnv& env)
      : devices_(std::move(devices)),
        names_(options.max_handles),
        data_(std::move(data)),
        peers_(env, ClusterSpec(), {.channels = PeerChannels(options)}),
        context_{options,         SecureRandom(),
                 *devices_,       gpu_kernels.value_or(nullptr),
                 std::move(ops),  names_,
                 data_.get(),     peers_,
                 env.callbacks(), env.queues().front(),
                 &counters_,      [this] { return Stats(); }},
        description_(DescriptionOf(context_, gpu_kernels.status())),
        sessions_(std::make_shared<SessionRegistry>(context_, description_)) {
    sessions_->TickOn(env.queues().front());
    options.gpu_fault->OnResolved(
        [sessions = sessions_, &fault = *options.gpu_fault] {
          for (const auto& session : sessions->All())
            session->ReportGpuFault(fault.result().status());
        });
  }

  ~WorkerImpl() override {
    sessions_->EvictAll();
    sessions_->AwaitEmpty();
  }

  Canceller Describe(absl::Time /*deadline*/, DescribeCallback done) override {
    std::move(done)(description_);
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

  SinkPtr<v1::InspectRequest> Inspect(SinkPtr<v1::InspectResponse> responses,
                                      absl::Time /*deadline*/) override {
    v1::InspectResponse first;
    *first.mutable_worker() = Report();
    ReportOnNames(names_, *first.mutable_worker());
    responses->Send(std::move(first));
    const std::shared_ptr<void> until_all_have_answered(
        nullptr,
        [responses](void* /*nothing*/) { responses->Close(absl::OkStatus()); });
    for (const auto& session : sessions_->All())
      session->Inspect(responses, until_all_have_answered);
    return IgnoringSink<v1::InspectRequest>();
  }

  v1::WorkerReport Report() const override {
    v1::WorkerReport report;
    *report.mutable_description() = description_;
    *report.mutable_stats() = Stats();
    for (int id = 0; id < devices_->num_devices(); ++id)
      report.add_bytes_in_use(devices_->bytes_in_use(id));
    report.set_names(names_.size());
    report.set_sessions(sessions_->All().size());
    if (const Completion& fault = *context_.options.gpu_fault; fault.resolved())
      EncodeError(fault.result().status(), report.mutable_gpu_fault());
    for (size_t kind = 0; kind < kErrorKindNames.size(); ++kind)
      (*report.mutable_errors())[kErrorKindNames[kind]] =
          counters_.errors[kind];
    return report;
  }

  Counters& counters() override { return counters_; }
  void EndSessions() override { sessions_->EvictAll(); }

 private:
  v1::Stats Stats() const {
    v1::Stats stats;
    for (const auto& session : sessions_->All())
      stats.set_handles(stats.handles() + session->num_handles());
    for (int id = 0; id < devices_->num_devices(); ++id)
      stats.set_bytes_in_use(stats.bytes_in_use() + devices_->bytes_in_use(id));
    stats.set_ops_cancelled(counters_.ops_cancelled);
    stats.set_ops_executed(counters_.ops_executed);
    stats.set_bytes_from_clients(counters_.bytes_from_clients);
    stats.set_bytes_to_clients(counters_.bytes_to_clients);
    stats.set_bytes_from_peers(counters_.bytes_from_peers);
    stats.set_bytes_to_peers(counters_.bytes_to_peers);
    stats.set_cpu_fallbacks(counters_.cpu_fallbacks);
    return stats;
  }

  Counters counters_;
  const std::unique_ptr<DeviceResourcesManager> devices_;
  NameTable names_;
  const std::unique_ptr<DataFolder> data_;
  GrpcWorkerCache peers_;
  const WorkerContext context_;
  const v1::DescribeResponse description_;
  const std::shared_ptr<SessionRegistry> sessions_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Worker>> NewWorker(const WorkerOptions& options,
                                                  GrpcWorkerEnv& env) {
  FARHAND_ASSIGN_OR_RETURN(OpCatalog ops,
                           OpCatalog::Create(options.custom_ops));
  std::unique_ptr<DataFolder> data;
  if (!options.data_dir.empty()) {
    FARHAND_ASSIGN_OR_RETURN(data, DataFolder::Open(options.data_dir));
  }
  std::vector<std::unique_ptr<DeviceBackend>> backends;
  backends.push_back(
      NewCpuBackend(options.threads > 0 ? options.threads : UsableCores(),
                    options.owns_process));
  if (options.owns_process) cpu::AllowBlasThreads();
  absl::StatusOr<GpuPlugin> gpus = LoadGpuPlugin();
  if (gpus.ok()) {
    for (auto& driver : gpus->drivers)
      backends.push_back(NewGpuBackend(std::move(driver), options.gpu_fault));
  }
  FARHAND_ASSIGN_OR_RETURN(
      auto devices,
      DeviceResourcesManager::Create(std::move(backends), options.devices));
  // Create the CPU's resources now, so that a setting that the host cannot meet
  // fails the worker's start instead of some later op.
  FARHAND_RETURN_IF_ERROR(devices->ForThisThread(kCpuDevice).status());
  return std::make_unique<WorkerImpl>(
      options, std::move(devices),
      gpus.ok() ? absl::StatusOr<const KernelTable*>(gpus->kernels)
                : gpus.status(),
      std::move(ops), std::move(data), env);
}

absl::StatusOr<std::shared_ptr<WorkerInterface>> NewEmbeddedWorker(
    WorkerOptions options) {
  options.lease = absl::ZeroDuration();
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
