#include "worker_cache/grpc/port_listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/errors.h"
#include "base/thread_pool.h"

namespace farhand::internal {
namespace {

absl::Status AddressInUse() { return absl::UnavailableError("address in use"); }

void SetSocketOption(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof(value));
}

int LocalPort(int socket) {
  // The port is at the same offset in an IPv4 address.
  sockaddr_in6 local = {};
  socklen_t size = sizeof(local);
  getsockname(socket, reinterpret_cast<sockaddr*>(&local), &size);
  return ntohs(local.sin6_port);
}

// False if the peer has already reset the connection, as port scanners and
// load balancers do. gRPC would log an error for each.
bool IsStillConnected(int socket) {
  sockaddr_storage peer = {};
  socklen_t size = sizeof(peer);
  return getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size) == 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<PortListener>> PortListener::Bind(
    const Address& address) {
  const absl::StatusOr<std::vector<IpAddress>> ips = ResolveHost(address.host);
  if (!ips.ok()) return Invalid(ips.status().message());
  // The port that the system picks for the first address may be taken at a
  // later one. Another pick will probably do.
  for (int tries_left = address.port == 0 ? 8 : 1;;) {
    std::unique_ptr<PortListener> listener(new PortListener(address.port));
    absl::Status status = listener->BindAll(*ips);
    if (status.ok()) return listener;
    if (--tries_left == 0 || status != AddressInUse()) return status;
  }
}

PortListener::~PortListener() {
  stopped_.Finish();
  // This also wakes the thread from poll().
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
  if (thread_.joinable()) thread_.join();
  for (const int socket : sockets_) close(socket);
}

absl::Status PortListener::BindAll(const std::vector<IpAddress>& ips) {
  for (const IpAddress& ip : ips) {
    const bool bound_both_versions =
        ip.text == "0.0.0.0" && BindOne({"::"}) == 0;
    const int error = bound_both_versions ? 0 : BindOne(ip);
    if (error == EADDRINUSE) return AddressInUse();
    if (error == 0) {
      bound_.push_back(ip);
    } else {
      unbound_.push_back(
          absl::StrCat(ip.text, " (", std::strerror(error), ")"));
    }
  }
  if (!bound_.empty()) return absl::OkStatus();
  return absl::UnavailableError("cannot bind " + absl::StrJoin(unbound_, ", "));
}

int PortListener::BindOne(const IpAddress& ip) {
  const addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                          .ai_socktype = SOCK_STREAM};
  addrinfo* parsed = nullptr;
  if (getaddrinfo(ip.text.c_str(), absl::StrCat(port_).c_str(), &hints,
                  &parsed) != 0)
    return EADDRNOTAVAIL;
  const absl::Cleanup free_parsed = [parsed] { freeaddrinfo(parsed); };
  const int socket = ::socket(parsed->ai_family,
                              SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (socket < 0) return errno;
  // A restarted worker need not wait for its old connections to time out.
  SetSocketOption(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (ip.is_ipv6()) SetSocketOption(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (bind(socket, parsed->ai_addr, parsed->ai_addrlen) != 0) {
    const int error = errno;
    close(socket);
    return error;
  }
  sockets_.push_back(socket);
  port_ = LocalPort(socket);
  return 0;
}

absl::Status PortListener::Start(absl::Duration send_timeout,
                                 ConnectionCallback on_connection) {
  for (const int socket : sockets_) {
    // Accepted connections inherit both options.
    SetSocketOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    SetSocketOption(socket, IPPROTO_TCP, TCP_USER_TIMEOUT,
                    static_cast<int>(absl::ToInt64Milliseconds(send_timeout)));
    // The kernel lowers the backlog to net.core.somaxconn.
    if (listen(socket, INT_MAX) != 0) {
      return errno == EADDRINUSE ? AddressInUse()
                                 : absl::ErrnoToStatus(errno, "listen");
    }
  }
  thread_ =
      StartThread("farhand-accept",
                  [this, on_connection = std::move(on_connection)]() mutable {
                    AcceptUntilStopped(on_connection);
                  });
  return absl::OkStatus();
}

void PortListener::AcceptUntilStopped(ConnectionCallback& on_connection) {
  std::vector<pollfd> polled;
  polled.reserve(sockets_.size());
  for (const int socket : sockets_)
    polled.push_back({.fd = socket, .events = POLLIN});
  while (!stopped_.resolved()) {
    if (TEMP_FAILURE_RETRY(poll(polled.data(), polled.size(), -1)) < 0) {
      PauseAfter(errno);
      continue;
    }
    for (const pollfd& each : polled) {
      if (each.revents == 0) continue;
      const int connection =
          accept4(each.fd, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
      if (connection < 0) {
        if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
          PauseAfter(errno);
      } else if (IsStillConnected(connection)) {
        on_connection(each.fd, connection);
      } else {
        close(connection);
      }
    }
  }
}

void PortListener::PauseAfter(int error) {
  if (stopped_.resolved()) return;
  LOG_EVERY_N_SEC(WARNING, 10)
      << "cannot accept connections on port " << port_ << ": "
      << std::strerror(error) << "; will keep trying";
  stopped_.Wait(absl::Now() + absl::Milliseconds(50)).IgnoreError();
}

}  // namespace farhand::internal
