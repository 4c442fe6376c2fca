#ifndef FARHAND_WORKER_CACHE_CLUSTER_CLUSTER_SPEC_H_
#define FARHAND_WORKER_CACHE_CLUSTER_CLUSTER_SPEC_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "worker_cache/cluster/address.h"
#include "worker_cache/cluster/ssh_address.h"
#include "worker_cache/job.h"

namespace farhand::internal {

// The names and addresses of a cluster's workers. Immutable.
class ClusterSpec {
 public:
  // One worker. As in TensorFlow, a worker is a numbered task of a named job.
  struct Task {
    // The address as users know it.
    std::string ShownAddress() const {
      return ssh.has_value() ? ssh->ToString() : address.ToString();
    }

    std::string job;   // "worker"
    std::string name;  // "/job:worker/task:1"
    Address address;   // Means nothing if there is `ssh`.
    std::optional<SshAddress> ssh;
  };

  // No workers.
  ClusterSpec() = default;

  // An error names the entry at fault. Job names are folded to lower case.
  static absl::StatusOr<ClusterSpec> FromJobs(absl::Span<const Job> jobs);

  // Makes the addresses tasks 0, 1 and so on of one job named "worker".
  static absl::StatusOr<ClusterSpec> FromAddresses(
      absl::Span<const std::string> addresses);

  // Ordered by job, in the order given, and then by task id.
  const std::vector<Task>& tasks() const { return tasks_; }

 private:
  std::vector<Task> tasks_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CLUSTER_CLUSTER_SPEC_H_
