#ifndef FARHAND_CLIENT_SSH_WORKER_PACKAGE_H_
#define FARHAND_CLIENT_SSH_WORKER_PACKAGE_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace farhand::internal {

// This host's farhand-worker with all that it needs, for copying to another
// host. It is the one that was installed with the client, or else the one on
// PATH. Each method runs that program on its first call. Thread-compatible.
class WorkerPackage {
 public:
  // Names the contents.
  absl::StatusOr<std::string_view> Digest();
  // A .tar.gz.
  absl::StatusOr<std::string_view> Archive();

 private:
  std::optional<std::string> digest_;
  std::optional<std::string> archive_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_SSH_WORKER_PACKAGE_H_
