#include "tools/status/status.h"

#include <algorithm>
#include <deque>
#include <utility>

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

}  // namespace

absl::StatusOr<std::vector<WorkerStatus>> InspectWorkers(
    const ClusterSpec& cluster, const ConnectOptions& options) {
  FARHAND_ASSIGN_OR_RETURN(const Credentials credentials,
                           LoadCredentials(options));
  std::vector<WorkerStatus> workers(cluster.tasks().size());
  std::deque<Completion> ends(cluster.tasks().size());
  GrpcWorkerEnv env;
  GrpcWorkerCache cache(env, cluster,
                        {.channels = {.credentials = credentials}});
  SshWorkers ssh(cache);
  for (size_t i = 0; i < workers.size(); ++i) {
    const std::string& name = cluster.tasks()[i].name;
    if (absl::Status error = ssh.Start({name}, options.timeout); !error.ok()) {
      ends[i].Finish(error);
      continue;
    }
    (*cache.GetWorker(name))
        ->Inspect(MakeSink<v1::InspectResponse>(
                      [&worker = workers[i]](const v1::InspectResponse& part) {
                        part.has_session()
                            ? worker.sessions.push_back(part.session())
                            : worker.report.MergeFrom(part.worker());
                      },
                      [&end = ends[i]](absl::Status status) {
                        end.Finish(std::move(status));
                      }),
                  absl::Now() + options.timeout)
        ->Send({});
  }
  for (size_t i = 0; i < workers.size(); ++i) {
    if (const absl::Status error = ends[i].Wait(); !error.ok())
      workers[i] = {.error = Explain(error, options, credentials)};
    workers[i].address = cluster.tasks()[i].ShownAddress();
    std::ranges::sort(workers[i].sessions, {}, &v1::SessionReport::number);
  }
  return workers;
}

}  // namespace farhand::internal
