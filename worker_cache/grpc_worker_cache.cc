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
  return GetRemote(absl::StrCat(name, " (", task->address.ToString(), ")"),
                   task->address);
}

std::shared_ptr<WorkerInterface> GrpcWorkerCache::GetWorkerAt(
    const Address& address) {
  return GetRemote(address.ToString(), address);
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

std::shared_ptr<WorkerInterface> GrpcWorkerCache::GetRemote(
    const std::string& label, const Address& address) {
  MutexLock lock(mu_);
  const size_t turn = by_label_.size();
  std::shared_ptr<WorkerInterface>& worker = by_label_[label];
  if (worker == nullptr) {
    // Cheap: it makes its channels later, outside this lock.
    worker = NewGrpcRemoteWorker(label, address, channel_options_,
                                 env_.queues()[turn % env_.queues().size()],
                                 env_.callbacks());
  }
  return worker;
}

}  // namespace farhand::internal
