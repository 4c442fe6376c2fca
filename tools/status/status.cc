#include "tools/status/status.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/errors.h"
#include "base/future.h"
#include "client/core/client_credentials.h"
#include "client/ssh/ssh_workers.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {
namespace {

absl::Status Explain(const absl::Status& error, const ConnectOptions& options,
                     const Credentials& credentials) {
  if (IsRefusedConnection(error))
    return absl::UnavailableError("connection refused");
  if (absl::IsDeadlineExceeded(error)) {
    return absl::DeadlineExceededError("no answer within " +
                                       absl::FormatDuration(options.timeout));
  }
  return WithCredentialsHint(error, credentials);
}

class Inspection {
 public:
  Inspection(const ClusterSpec& cluster, ConnectOptions options,
             const Credentials& credentials)
      : tasks_(cluster.tasks()),
        options_(std::move(options)),
        credentials_(credentials),
        cache_(env_, cluster, {.channels = {.credentials = credentials}}) {
    for (const ClusterSpec::Task& task : tasks_)
      started_.push_back(ssh_.Start({task.name}, options_.timeout));
  }

  std::vector<WorkerStatus> Run() {
    std::vector<WorkerStatus> workers(tasks_.size());
    // The calls share these, since one may still be inside Finish().
    std::vector<std::shared_ptr<Completion>> ends(tasks_.size());
    for (size_t i = 0; i < workers.size(); ++i) {
      if (started_[i].ok()) ends[i] = Ask(tasks_[i].name, workers[i]);
    }
    for (size_t i = 0; i < workers.size(); ++i) {
      const std::string address = tasks_[i].ShownAddress();
      if (!started_[i].ok()) {
        workers[i].error = {
            started_[i].code(),
            absl::StripPrefix(started_[i].message(), address + ": ")};
      } else if (const absl::Status error = ends[i]->Wait(); !error.ok()) {
        workers[i] = {.error = Explain(error, options_, credentials_)};
      }
      workers[i].address = address;
      std::ranges::sort(workers[i].sessions, {}, &v1::SessionReport::number);
    }
    return workers;
  }

 private:
  std::shared_ptr<Completion> Ask(const std::string& name,
                                  WorkerStatus& worker) {
    auto end = std::make_shared<Completion>();
    cache_.GetWorker(name)
        .value()
        ->Inspect(
            MakeSink<v1::InspectResponse>(
                [&worker](const v1::InspectResponse& part) {
                  part.has_session() ? worker.sessions.push_back(part.session())
                                     : worker.report.MergeFrom(part.worker());
                },
                [end](absl::Status status) { end->Finish(std::move(status)); }),
            absl::Now() + options_.timeout)
        ->Send({});
    return end;
  }

  const std::vector<ClusterSpec::Task> tasks_;
  const ConnectOptions options_;
  const Credentials credentials_;
  GrpcWorkerEnv env_;
  GrpcWorkerCache cache_;
  SshWorkers ssh_{cache_};
  std::vector<absl::Status> started_;  // For each task.
};

}  // namespace

absl::StatusOr<Inspector> NewInspector(const ClusterSpec& cluster,
                                       const ConnectOptions& options) {
  FARHAND_ASSIGN_OR_RETURN(const Credentials credentials,
                           LoadCredentials(options));
  return [inspection = std::make_shared<Inspection>(
              cluster, options, credentials)] { return inspection->Run(); };
}

}  // namespace farhand::internal
