#ifndef FARHAND_CLIENT_CORE_MEMBERSHIP_H_
#define FARHAND_CLIENT_CORE_MEMBERSHIP_H_

#include <atomic>
#include <deque>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/mutex.h"
#include "client/session.h"
#include "client/ssh/ssh_workers.h"
#include "client/stream/dispatcher.h"
#include "client/stream/topology.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {

// Which workers and devices a session has. Thread-safe, and reading takes no
// lock.
class Membership {
 public:
  // `credentials` serve only to explain why a worker would not answer.
  Membership(GrpcWorkerCache& cache, SshWorkers& ssh, Dispatcher& dispatcher,
             Credentials credentials);

  // The members as of now. Both results last as long as the session, and never
  // change; a later call may return others.
  const Topology& topology() const { return current_.load()->topology; }
  const std::vector<Device>& devices() const {
    return current_.load()->devices;
  }

  // This session's record of a device, which may have come from another
  // session with the same worker. Fails if it is not a member now.
  absl::StatusOr<const DeviceInfo*> Resolve(const Device& device) const;

  // Connects to workers that the cache knows by these names, makes them
  // members, and returns them. It first starts those that have SSH addresses,
  // and puts the deadline off by the time that takes.
  absl::StatusOr<Topology> Join(absl::Span<const std::string> names,
                                absl::Time deadline) ABSL_LOCKS_EXCLUDED(mu_);

  // See the methods of Session with these names.
  absl::StatusOr<std::vector<Device>> AddWorker(const std::string& address,
                                                const std::string& job,
                                                absl::Time deadline);
  absl::Status RemoveWorker(const Device& device, absl::Time deadline)
      ABSL_LOCKS_EXCLUDED(mu_);
  std::vector<WorkerStats> Stats(absl::Time deadline) const;

 private:
  struct Members {
    Topology topology;
    std::vector<Device> devices;
  };

  void SetMembers(Topology topology) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  GrpcWorkerCache& cache_;
  SshWorkers& ssh_;
  Dispatcher& dispatcher_;
  const Credentials credentials_;

  Mutex mu_;
  // Tensors and callers point into earlier members, so none is ever dropped.
  std::deque<Members> history_ ABSL_GUARDED_BY(mu_);
  std::atomic<const Members*> current_;
  std::atomic<int> workers_joined_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_MEMBERSHIP_H_
