#ifndef FARHAND_WORKER_CACHE_CLUSTER_SLURM_NODES_H_
#define FARHAND_WORKER_CACHE_CLUSTER_SLURM_NODES_H_

#include <optional>
#include <string>

namespace farhand::internal {

// The host name or IP address at which Slurm reaches `node`, given in lower
// case. Empty unless this process is in a Slurm job that has that node, and
// scontrol is on PATH. Blocks while scontrol runs. Thread-safe.
std::optional<std::string> SlurmNodeAddr(const std::string& node);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CLUSTER_SLURM_NODES_H_
