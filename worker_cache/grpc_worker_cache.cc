#include "worker_cache/grpc_worker_cache.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/errors.h"
#include "worker_cache/local_worker.h"

namespace farhand::internal {

GrpcWorkerCache::GrpcWorkerCache(GrpcWorkerEnv& env, ClusterSpec cluster,
                                 Options options)
    : env_(env),
      cluster_(std::move(cluster)),
      channel_options_(std::move(options.channels)),
      local_name_(std::move(options.local_name)),
      local_(options.local_worker == nullptr
                 ? nullptr
                 : NewLocalWorker(local_name_, std::move(options.local_worker),
                                  env.queues().front(), env.callbacks())) {}

std::vector<std::string> GrpcWorkerCache::ListWorkers(
    std::string_view job) const {
  std::vector<std::string> names;
  for (const ClusterSpec::Task& task : cluster_.tasks())
    names.push_back(task.name);
  if (local_ != nullptr && FindTask(local_name_) == nullptr)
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
  const ClusterSpec::Task* const task = FindTask(name);
  if (task == nullptr) {
    return absl::NotFoundError(
        absl::StrCat("there is no worker ", Quote(name), "; the workers are ",
                     absl::StrJoin(ListWorkers(), ", ")));
  }
  MutexLock lock(mu_);
  std::shared_ptr<WorkerInterface>& worker = tasks_[task->name];
  if (worker == nullptr)
    worker = NewRemote(absl::StrCat(name, " (", task->address.ToString(), ")"),
                       task->address);
  return worker;
}

std::shared_ptr<WorkerInterface> GrpcWorkerCache::GetWorkerAt(
    const Address& address, uint64_t incarnation) {
  const std::pair key(address.ToString(), incarnation);
  MutexLock lock(mu_);
  std::shared_ptr<WorkerInterface> worker = peers_[key].lock();
  if (worker == nullptr) {
    worker = NewRemote(key.first, address);
    peers_[key] = worker;
    absl::erase_if(peers_,
                   [](const auto& peer) { return peer.second.expired(); });
  }
  return worker;
}

std::string GrpcWorkerCache::AddressOf(std::string_view name) const {
  const ClusterSpec::Task* const task = FindTask(name);
  return task != nullptr ? task->address.ToString() : "embedded";
}

const ClusterSpec::Task* GrpcWorkerCache::FindTask(
    std::string_view name) const {
  const auto found =
      std::ranges::find(cluster_.tasks(), name, &ClusterSpec::Task::name);
  return found == cluster_.tasks().end() ? nullptr : &*found;
}

// Cheap: it makes its channels later, outside the lock.
std::shared_ptr<WorkerInterface> GrpcWorkerCache::NewRemote(
    std::string label, const Address& address) {
  return NewGrpcRemoteWorker(
      std::move(label), address, channel_options_,
      env_.queues()[targets_dealt_++ % env_.queues().size()], env_.callbacks());
}

}  // namespace farhand::internal
