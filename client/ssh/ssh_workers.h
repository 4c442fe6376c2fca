#ifndef FARHAND_CLIENT_SSH_SSH_WORKERS_H_
#define FARHAND_CLIENT_SSH_SSH_WORKERS_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/types/span.h"
#include "base/mutex.h"
#include "client/ssh/ssh_worker.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {

// The workers that one session has started over SSH, by their names in its
// cache. They share credentials that exist only in memory. Thread-safe.
class SshWorkers {
 public:
  explicit SshWorkers(GrpcWorkerCache& cache) : cache_(cache) {}
  ~SshWorkers() { StopAll(absl::Now() + absl::Seconds(2)); }

  // Starts a worker for each of these tasks that has an SSH address, and tells
  // the cache how to reach it. If one fails, it stops the others. `timeout` is
  // that of SshWorker.
  //
  // The hosts log in one after another. Otherwise ssh's questions would mix on
  // the terminal, and hosts that share a home folder would each get a copy.
  absl::Status Start(absl::Span<const std::string> names,
                     absl::Duration timeout);

  // Stops those of the named workers that were started here, and waits for that
  // until the deadline.
  void Stop(absl::Span<const std::string> names,
            absl::Time deadline = absl::Now() + absl::Seconds(2))
      ABSL_LOCKS_EXCLUDED(mu_);
  // The same for all. It makes current and later calls of Start() fail.
  void StopAll(absl::Time deadline) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  absl::Status StartOrFail(absl::Span<const std::string> names,
                           absl::Duration timeout);
  absl::StatusOr<Credentials> SharedCredentials() ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status Keep(const std::string& name,
                    const std::shared_ptr<SshWorker>& worker)
      ABSL_LOCKS_EXCLUDED(mu_);

  GrpcWorkerCache& cache_;

  Mutex mu_;
  std::optional<Credentials> credentials_ ABSL_GUARDED_BY(mu_);
  std::map<std::string, std::shared_ptr<SshWorker>> workers_
      ABSL_GUARDED_BY(mu_);
  bool stopped_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_SSH_SSH_WORKERS_H_
