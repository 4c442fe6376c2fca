// farhand status.

#ifndef FARHAND_TOOLS_STATUS_STATUS_H_
#define FARHAND_TOOLS_STATUS_STATUS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/session.h"
#include "proto/worker.pb.h"
#include "worker_cache/cluster/cluster_spec.h"

namespace farhand::internal {

struct WorkerStatus {
  std::string address;
  absl::Status error;  // If it is not OK, the rest is empty.
  v1::WorkerReport report;
  std::vector<v1::SessionReport> sessions;  // Oldest first.
};

// Asks all at once, and each only once. It opens no session, and returns within
// the options' timeout.
absl::StatusOr<std::vector<WorkerStatus>> InspectWorkers(
    const ClusterSpec& cluster, const ConnectOptions& options);

// Both escape all text that a worker gave.
std::string FormatAsText(const std::vector<WorkerStatus>& workers);
absl::StatusOr<std::string> FormatAsJson(
    const std::vector<WorkerStatus>& workers);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_STATUS_STATUS_H_
