#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <iostream>
#include <vector>

#include "base/errors.h"
#include "tools/bench/floors.h"
#include "worker_cache/address.h"

namespace farhand::internal {
namespace {

class Socket {
 public:
  explicit Socket(int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))
      : fd_(fd) {
    const int yes = 1;
    setsockopt(fd_, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
  }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(fd_); }

  int fd() const { return fd_; }

  // A blocking socket moves all of it, or has failed.
  bool Send(const char* data, int64_t size) const {
    return send(fd_, data, size, MSG_NOSIGNAL) == size;
  }
  bool Receive(char* data, int64_t size) const {
    return recv(fd_, data, size, MSG_WAITALL) == size;
  }

 private:
  const int fd_;
};

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(port),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

struct TcpClient final : Floor {
  absl::Status RunOnce() override {
    if (socket.Send(data.data(), kBulkBytes) && socket.Receive(data.data(), 1))
      return absl::OkStatus();
    return absl::UnavailableError("the TCP server has gone");
  }

  Socket socket;
  std::vector<char> data = std::vector<char>(kBulkBytes, 1);
};

}  // namespace

absl::Status ServeTcp() {
  const Socket listener;
  sockaddr_in address = Loopback(0);
  socklen_t length = sizeof(address);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener.fd(), generic, length) != 0 ||
      listen(listener.fd(), 1) != 0 ||
      getsockname(listener.fd(), generic, &length) != 0) {
    return absl::ErrnoToStatus(errno, "cannot listen");
  }
  std::cout << "listening on 127.0.0.1:" << ntohs(address.sin_port) << '\n'
            << std::flush;

  std::vector<char> data(kBulkBytes, 1);
  const Socket connection(accept(listener.fd(), nullptr, nullptr));
  while (connection.Receive(data.data(), kBulkBytes) &&
         connection.Send(data.data(), 1)) {
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Floor>> ConnectTcp(const std::string& address) {
  FARHAND_ASSIGN_OR_RETURN(const Address parsed, Address::Parse(address));
  auto client = std::make_unique<TcpClient>();
  const sockaddr_in server = Loopback(parsed.port);
  if (connect(client->socket.fd(), reinterpret_cast<const sockaddr*>(&server),
              sizeof(server)) != 0) {
    return absl::ErrnoToStatus(errno, "cannot connect to " + address);
  }
  return client;
}

}  // namespace farhand::internal
