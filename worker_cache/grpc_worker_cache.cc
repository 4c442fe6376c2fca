#include "worker_cache/grpc_worker_cache.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/errors.h"
#include "tensor/device_name.h"
#include "worker_cache/transport/local_worker.h"

namespace farhand::internal {

GrpcWorkerCache::GrpcWorkerCache(GrpcWorkerEnv& env, const ClusterSpec& cluster,
                                 Options options)
    : env_(env),
      channel_options_(std::move(options.channels)),
      local_name_(std::move(options.local_name)),
      local_(options.local_worker == nullptr
                 ? nullptr
                 : NewLocalWorker(local_name_, std::move(options.local_worker),
                                  env.queues().front(), env.callbacks())),
      cluster_(cluster.tasks()) {
  std::vector<std::string> names = ListWorkers();
  MutexLock lock(mu_);
  for (const std::string& text : names) {
    const DeviceName name = DeviceName::Parse(text).value();
    int64_t& next = next_task_[*name.job];
    next = std::max(next, int64_t{*name.task} + 1);
  }
}

std::vector<std::string> GrpcWorkerCache::ListWorkers(
    std::string_view job) const {
  std::vector<std::string> names;
  {
    ReaderMutexLock lock(mu_);
    for (const ClusterSpec::Task& task : cluster_) names.push_back(task.name);
  }
  if (local_ != nullptr && std::ranges::count(names, local_name_) == 0)
    names.push_back(local_name_);
  if (!job.empty()) {
    const std::string prefix = absl::StrCat("/job:", job, "/");
    std::erase_if(names, [&](const std::string& name) {
      return !name.starts_with(prefix);
    });
  }
  return names;
}

Canceller GrpcWorkerCache::ListDevices(
    std::string_view name, absl::Time deadline,
    absl::AnyInvocable<void(absl::StatusOr<WorkerDevices>) &&> done) {
  const absl::StatusOr<std::shared_ptr<WorkerInterface>> worker =
      GetWorker(name);
  if (!worker.ok()) {
    env_.callbacks()->Schedule(
        [done = std::move(done), error = worker.status()]() mutable {
          std::move(done)(error);
        });
    return [] {};
  }
  return (*worker)->Describe(
      deadline, [name = std::string(name), done = std::move(done)](
                    absl::StatusOr<v1::DescribeResponse> description) mutable {
        if (!description.ok()) return std::move(done)(description.status());
        WorkerDevices devices = {*std::move(description)};
        for (const v1::DeviceInfo& device : devices.description.devices()) {
          devices.names.push_back(absl::StrCat(name, "/device:", device.type(),
                                               ":", device.ordinal()));
        }
        std::move(done)(std::move(devices));
      });
}

absl::StatusOr<std::shared_ptr<WorkerInterface>> GrpcWorkerCache::GetWorker(
    std::string_view name) {
  if (local_ != nullptr && name == local_name_) return local_;
  const std::optional<ClusterSpec::Task> task = FindTask(name);
  if (!task.has_value()) {
    return absl::NotFoundError(
        absl::StrCat("there is no worker ", Quote(name), "; the workers are ",
                     absl::StrJoin(ListWorkers(), ", ")));
  }
  const std::string label = LabelOf(name);
  MutexLock lock(mu_);
  if (const auto known = tasks_.find(name); known != tasks_.end())
    return known->second;
  if (task->ssh.has_value())
    return absl::FailedPreconditionError(label + " has not been started");
  return tasks_[name] = NewRemote(label, task->address, channel_options_);
}

void GrpcWorkerCache::UseTunnel(const std::string& name,
                                const Address& entrance,
                                Credentials credentials) {
  ChannelOptions options = channel_options_;
  options.credentials = std::move(credentials);
  options.new_channel = [](const Address& address, const Credentials& own,
                           absl::Duration /*lease*/,
                           absl::Span<const IpAddress> ips) {
    return NewChannel(address, own, kUncheckedLease, ips);
  };
  std::string label = LabelOf(name);
  MutexLock lock(mu_);
  tasks_.emplace(name,
                 NewRemote(std::move(label), entrance, std::move(options)));
}

std::shared_ptr<WorkerInterface> GrpcWorkerCache::GetWorkerAt(
    const Address& address, uint64_t incarnation, std::string_view roots) {
  ChannelOptions options = channel_options_;
  if (Credentials& own = options.credentials;
      own.uses_tls() && own.roots.empty())
    own.roots = roots;
  const std::tuple key(address.ToString(), incarnation,
                       options.credentials.roots);
  MutexLock lock(mu_);
  std::shared_ptr<WorkerInterface> worker = peers_[key].lock();
  if (worker == nullptr) {
    worker = NewRemote(address.ToString(), address, std::move(options));
    peers_[key] = worker;
    absl::erase_if(peers_,
                   [](const auto& peer) { return peer.second.expired(); });
  }
  return worker;
}

absl::StatusOr<std::string> GrpcWorkerCache::AddWorker(
    const std::string& job, const std::string& address) {
  MutexLock lock(mu_);
  int64_t& id = next_task_[absl::AsciiStrToLower(job)];
  if (id > INT_MAX) return Invalid("job ", Quote(job), " has no task id left");
  FARHAND_ASSIGN_OR_RETURN(
      const ClusterSpec added,
      ClusterSpec::FromJobs({{job, {{static_cast<int>(id), address}}}}));
  ++id;
  return cluster_.emplace_back(added.tasks().front()).name;
}

void GrpcWorkerCache::RemoveWorker(std::string_view name) {
  std::shared_ptr<WorkerInterface> removed;
  {
    MutexLock lock(mu_);
    std::erase_if(cluster_,
                  [&](const auto& task) { return task.name == name; });
    if (auto task = tasks_.extract(name)) removed = std::move(task.mapped());
  }
  if (removed != nullptr) removed->Disconnect();
}

void GrpcWorkerCache::DisconnectAll() {
  for (const std::string& name : ListWorkers()) {
    if (const auto worker = GetWorker(name); worker.ok())
      (*worker)->Disconnect();
  }
}

std::string GrpcWorkerCache::AddressOf(std::string_view name) const {
  const std::optional<ClusterSpec::Task> task = FindTask(name);
  return task.has_value() ? task->ShownAddress() : std::string(kEmbedded);
}

std::string GrpcWorkerCache::LabelOf(std::string_view name) const {
  return absl::StrCat(name, " (", AddressOf(name), ")");
}

std::optional<ClusterSpec::Task> GrpcWorkerCache::FindTask(
    std::string_view name) const {
  ReaderMutexLock lock(mu_);
  const auto found =
      std::ranges::find(cluster_, name, &ClusterSpec::Task::name);
  return found == cluster_.end() ? std::nullopt : std::optional(*found);
}

// Safe under the lock, because the remote worker makes its channels only later.
std::shared_ptr<WorkerInterface> GrpcWorkerCache::NewRemote(
    std::string label, const Address& address, ChannelOptions options) {
  return NewGrpcRemoteWorker(
      std::move(label), address, std::move(options),
      env_.queues()[targets_dealt_++ % env_.queues().size()], env_.callbacks());
}

}  // namespace farhand::internal
