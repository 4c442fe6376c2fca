#ifndef FARHAND_CLIENT_DAEMON_DAEMON_H_
#define FARHAND_CLIENT_DAEMON_DAEMON_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/subprocess.h"
#include "client/session.h"

namespace farhand::internal {

// A server on loopback that runs as a child of this process. Destroying the
// Daemon kills the child.
struct Daemon {
  // Runs `argv` and waits for its line "listening on ADDRESS".
  static absl::StatusOr<Daemon> Start(const std::vector<std::string>& argv);

  // Starts `program`, a farhand-worker, on a free port.
  static absl::StatusOr<Daemon> StartWorker(
      const std::string& program, const std::vector<std::string>& flags = {});

  // Sends SIGTERM and waits. Fails unless the child exits with status 0.
  absl::Status Stop() const;

  std::unique_ptr<Subprocess> process;
  std::string address;
};

// Returns options for connecting to daemons that this process has started.
// Those have no credentials, so the client must ignore any in the environment.
inline ConnectOptions WithoutCredentials(ConnectOptions options = {}) {
  options.token = options.tls_ca = options.tls_cert = options.tls_key = "";
  return options;
}

std::vector<std::string> AddressesOf(const std::vector<Daemon>& daemons);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_DAEMON_DAEMON_H_
