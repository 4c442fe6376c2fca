// farhand status.

#ifndef FARHAND_TOOLS_STATUS_STATUS_H_
#define FARHAND_TOOLS_STATUS_STATUS_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/session.h"
#include "proto/worker.pb.h"
#include "worker_cache/cluster/cluster_spec.h"

namespace farhand::internal {

// What a worker has done in each second since it was last asked.
struct WorkerRates {
  double ops = 0;
  double bytes_from_clients = 0;
  double bytes_to_clients = 0;
  double bytes_from_peers = 0;
  double bytes_to_peers = 0;
};

struct WorkerStatus {
  std::string address;
  absl::Status error;  // If it is not OK, the rest is empty.
  v1::WorkerReport report;
  std::vector<v1::SessionReport> sessions;  // Oldest first.
  std::optional<WorkerRates> rates;         // Only for --watch.
};

// Asks all the workers at once, and each only once. It opens no session, and
// returns within the options' timeout.
using Inspector = std::function<std::vector<WorkerStatus>()>;

// Starts workers for any SSH addresses, which last as long as the result.
absl::StatusOr<Inspector> NewInspector(const ClusterSpec& cluster,
                                       const ConnectOptions& options);

inline constexpr int kLongestStatusList = 10;

// Both escape all text that a worker gave. The text shows at most
// `longest_list` of a worker's names, and of each session's tensors and waits.
std::string FormatAsText(const std::vector<WorkerStatus>& workers,
                         int longest_list = kLongestStatusList);
absl::StatusOr<std::string> FormatAsJson(
    const std::vector<WorkerStatus>& workers);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_STATUS_STATUS_H_
