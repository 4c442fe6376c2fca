#ifndef FARHAND_WORKER_SERVER_SERVER_H_
#define FARHAND_WORKER_SERVER_SERVER_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "worker/worker.h"
#include "worker_cache/cluster/address.h"

namespace farhand::internal {

struct ServerOptions {
  std::string listen = "127.0.0.1:7070";  // Port 0 picks one.
  std::string metrics_listen;  // Empty for no metrics. Port 0 picks one.
  // Allows listening on an address other than loopback even without TLS and a
  // way to authenticate callers.
  bool insecure = false;
  int completion_queues = 0;  // 0 chooses from the number of cores.
  WorkerOptions worker;
  // Unless `worker` has an advertised address, it gets this host, with the port
  // that was bound.
  std::optional<Address> advertised_host;
  // Whether a connection that is stuck for a third of the lease is dropped.
  bool checks_connections = true;
};

// A worker behind a gRPC port: the daemon, as a library.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      const ServerOptions& options);

  // Tells the clients, cancels every call, waits for running kernels, and joins
  // every thread.
  virtual ~Server() = default;

  // The worker's HOST:PORT, with the port that was actually bound.
  virtual std::string address() const = 0;
  // The HOST:PORT of the metrics, or empty if they are not served.
  virtual std::string metrics_address() const = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SERVER_SERVER_H_
