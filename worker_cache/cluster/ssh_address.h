#ifndef FARHAND_WORKER_CACHE_CLUSTER_SSH_ADDRESS_H_
#define FARHAND_WORKER_CACHE_CLUSTER_SSH_ADDRESS_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace farhand::internal {

// A host on which a client starts a worker of its own, by logging in with ssh.
struct SshAddress {
  // Whether `text` begins with "ssh://", and so is for Parse().
  static bool HasScheme(std::string_view text);

  // Takes "ssh://[USER@]HOST[:PORT][?FLAG=VALUE&...]", with %XX escapes in the
  // values. The user and the host can be taken neither for an option nor, where
  // a ProxyCommand has them, for shell code. No error quotes a password.
  static absl::StatusOr<SshAddress> Parse(std::string_view text);

  // Leaves the flags out.
  std::string ToString() const;

  std::string user;  // Empty leaves it to ssh's configuration.
  std::string host;  // Without brackets. It may be an alias there.
  int port = 0;      // 0 leaves it to ssh's configuration.
  std::map<std::string, std::string> flags;  // For farhand-worker.
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CLUSTER_SSH_ADDRESS_H_
