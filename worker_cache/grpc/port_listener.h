#ifndef FARHAND_WORKER_CACHE_GRPC_PORT_LISTENER_H_
#define FARHAND_WORKER_CACHE_GRPC_PORT_LISTENER_H_

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/future.h"
#include "worker_cache/cluster/address.h"
#include "worker_cache/cluster/resolver.h"

namespace farhand::internal {

// A server's listening sockets, and the thread that accepts on them.
//
// This replaces gRPC's own listener, which stops for good when accept() fails
// because the system is out of memory or files, and which does not say which
// addresses it could not bind. Thread-compatible.
class PortListener {
 public:
  // Takes over `connection`, a non-blocking socket.
  using ConnectionCallback =
      absl::AnyInvocable<void(int listening_socket, int connection)>;

  // Binds each IP address of the host to one port; port 0 picks one. 0.0.0.0
  // and [::] each cover both IP versions. Fails if no address can be bound, or
  // if the port is in use at any. Blocks while it resolves a name.
  static absl::StatusOr<std::unique_ptr<PortListener>> Bind(
      const Address& address);

  // Closes the port and joins the thread. Accepted connections stay open.
  ~PortListener();

  int port() const { return port_; }
  const std::vector<IpAddress>& bound() const { return bound_; }
  // The host's addresses that could not be bound, each with the reason: "::1
  // (No such device)".
  const std::vector<std::string>& unbound() const { return unbound_; }

  // Starts to accept; until then, connections are refused. The kernel drops a
  // connection whose data stays unacknowledged for `send_timeout`. Call once.
  absl::Status Start(absl::Duration send_timeout,
                     ConnectionCallback on_connection);

 private:
  explicit PortListener(int port) : port_(port) {}

  absl::Status BindAll(const std::vector<IpAddress>& ips);
  // Returns 0 or an errno.
  int BindOne(const IpAddress& ip);
  void AcceptUntilStopped(ConnectionCallback& on_connection);
  // Logs `error`, then waits a little for the system to recover.
  void PauseAfter(int error);

  int port_;
  std::vector<int> sockets_;
  std::vector<IpAddress> bound_;
  std::vector<std::string> unbound_;
  Completion stopped_;
  std::thread thread_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_GRPC_PORT_LISTENER_H_
