#ifndef FARHAND_TOOLS_SSH_SSH_CLIENT_H_
#define FARHAND_TOOLS_SSH_SSH_CLIENT_H_

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/thread_pool.h"
#include "worker/server/server.h"
#include "worker_cache/cluster/address.h"
#include "worker_cache/cluster/credentials.h"

namespace farhand::internal {

// The client that has started this worker over SSH, at the other end of
// standard input and output. See kSshServeCommand.
class SshClient {
 public:
  // Reads the client's settings, and sets this program's flags by them. From
  // then on, what the program prints goes to standard error.
  static absl::StatusOr<SshClient> Greet();

  // Adds what no flag can say to `options`.
  void Configure(ServerOptions& options) const;

  // Runs the tunnel to `server` on a thread, which calls `on_gone` once the
  // client has hung up or gone silent.
  absl::Status Serve(const Server& server, absl::Duration lease,
                     Closure on_gone) const;

 private:
  // Both stay open for the rest of the program.
  int input_ = -1;
  int output_ = -1;
  Credentials credentials_;
  Address host_;  // As other workers should dial it, but for the port.
};

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_SSH_SSH_CLIENT_H_
