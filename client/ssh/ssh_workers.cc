#include "client/ssh/ssh_workers.h"

#include <utility>

#include "base/errors.h"
#include "worker_cache/ssh/handshake.h"

namespace farhand::internal {

absl::Status SshWorkers::Start(absl::Span<const std::string> names,
                               absl::Duration timeout) {
  absl::Status status = StartOrFail(names, timeout);
  if (!status.ok()) Stop(names);
  return status;
}

absl::Status SshWorkers::StartOrFail(absl::Span<const std::string> names,
                                     absl::Duration timeout) {
  const auto package = std::make_shared<WorkerPackage>();
  std::vector<std::pair<std::string, std::shared_ptr<SshWorker>>> started;
  Credentials credentials;
  for (const std::string& name : names) {
    const std::optional<ClusterSpec::Task> task = cache_.FindTask(name);
    if (!task.has_value() || !task->ssh.has_value()) continue;
    FARHAND_ASSIGN_OR_RETURN(credentials, SharedCredentials());
    FARHAND_ASSIGN_OR_RETURN(
        const std::shared_ptr<SshWorker> worker,
        SshWorker::Start({*task->ssh, credentials, timeout, package}));
    FARHAND_RETURN_IF_ERROR(Keep(name, worker));
    FARHAND_RETURN_IF_ERROR(worker->AwaitInstalled());
    started.emplace_back(name, worker);
  }
  for (const auto& [name, worker] : started) {
    FARHAND_ASSIGN_OR_RETURN(const Address entrance, worker->AwaitReady());
    cache_.UseTunnel(name, entrance, credentials);
  }
  return absl::OkStatus();
}

absl::StatusOr<Credentials> SshWorkers::SharedCredentials() {
  MutexLock lock(mu_);
  if (!credentials_.has_value()) {
    FARHAND_ASSIGN_OR_RETURN(credentials_, NewSshCredentials());
  }
  return *credentials_;
}

absl::Status SshWorkers::Keep(const std::string& name,
                              const std::shared_ptr<SshWorker>& worker) {
  MutexLock lock(mu_);
  if (stopped_) return absl::FailedPreconditionError("the session is closed");
  workers_.emplace(name, worker);
  return absl::OkStatus();
}

void SshWorkers::Stop(absl::Span<const std::string> names,
                      absl::Time deadline) {
  std::vector<std::shared_ptr<SshWorker>> stopping;
  {
    MutexLock lock(mu_);
    for (const std::string& name : names) {
      if (auto entry = workers_.extract(name))
        stopping.push_back(std::move(entry.mapped()));
    }
  }
  for (const auto& worker : stopping) worker->AskToStop();
  for (const auto& worker : stopping) worker->AwaitStop(deadline);
}

void SshWorkers::StopAll(absl::Time deadline) {
  std::vector<std::string> names;
  {
    MutexLock lock(mu_);
    stopped_ = true;
    for (const auto& [name, worker] : workers_) names.push_back(name);
  }
  Stop(names, deadline);
}

}  // namespace farhand::internal
