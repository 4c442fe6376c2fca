#ifndef FARHAND_CLIENT_DAEMON_DAEMON_H_
#define FARHAND_CLIENT_DAEMON_DAEMON_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/subprocess.h"
#include "client/session.h"

namespace farhand::internal {

// A server that this process has started on loopback. It is killed when this
// goes.
struct Daemon {
  // Runs `argv` and waits for its line "listening on ADDRESS".
  static absl::StatusOr<Daemon> Start(const std::vector<std::string>& argv);

  // A farhand-worker on a free port.
  static absl::StatusOr<Daemon> StartWorker(
      const std::string& program, const std::vector<std::string>& flags = {});

  // Asks it to stop, and fails unless it does so cleanly.
  absl::Status Stop() const;

  std::unique_ptr<Subprocess> process;
  std::string address;
};

// For daemons that this process has started: they have no credentials, whatever
// the environment says.
inline ConnectOptions WithoutCredentials(ConnectOptions options = {}) {
  options.token = options.tls_ca = options.tls_cert = options.tls_key = "";
  return options;
}

std::vector<std::string> AddressesOf(const std::vector<Daemon>& daemons);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_DAEMON_DAEMON_H_
