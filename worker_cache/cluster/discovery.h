// Finds the workers from what a cluster's own engine puts in the environment.

#ifndef FARHAND_WORKER_CACHE_CLUSTER_DISCOVERY_H_
#define FARHAND_WORKER_CACHE_CLUSTER_DISCOVERY_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "worker_cache/cluster/cluster_spec.h"

namespace farhand::internal {

struct Discovered {
  std::string variable;  // That named them.
  ClusterSpec cluster;
};

// From the first of FARHAND_WORKERS, TF_CONFIG and Slurm's list of nodes that
// says anything. NotFound if none does; any other error names the variable and
// quotes the entry.
absl::StatusOr<Discovered> DiscoverCluster();

// Its jobs, "worker" first, without the tasks that run clients and listen for
// nothing. Those are the process's own task unless it is a worker, the
// evaluator, and the chief if this process is the evaluator.
absl::StatusOr<std::vector<Job>> ParseTfConfig(std::string_view json);

// "gpu[01-02,7],login" gives gpu01, gpu02, gpu7 and login.
absl::StatusOr<std::vector<std::string>> ExpandHostList(std::string_view list);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CLUSTER_DISCOVERY_H_
