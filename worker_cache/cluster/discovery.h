// Finds the workers from the environment variables that a user or a job
// scheduler has set.

#ifndef FARHAND_WORKER_CACHE_CLUSTER_DISCOVERY_H_
#define FARHAND_WORKER_CACHE_CLUSTER_DISCOVERY_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "worker_cache/cluster/cluster_spec.h"

namespace farhand::internal {

struct Discovered {
  std::string variable;  // The environment variable that named the workers.
  ClusterSpec cluster;
};

// Uses the first of FARHAND_WORKERS, TF_CONFIG and Slurm's list of nodes that
// names any worker. Fails with NotFound if none does. Any other error names the
// variable and quotes the bad entry.
absl::StatusOr<Discovered> DiscoverCluster();

// Returns the jobs in a TF_CONFIG value, with "worker" first. Leaves out the
// tasks that run clients, since no worker listens there: this process's own
// task unless its job is "worker", the evaluator, and the chief if this process
// is the evaluator.
absl::StatusOr<std::vector<Job>> ParseTfConfig(std::string_view json);

// Expands a Slurm host list: "gpu[01-02,7],login" gives gpu01, gpu02, gpu7 and
// login.
absl::StatusOr<std::vector<std::string>> ExpandHostList(std::string_view list);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CLUSTER_DISCOVERY_H_
