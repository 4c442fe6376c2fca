#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <iostream>
#include <memory>

#include "absl/functional/function_ref.h"
#include "base/errors.h"
#include "device/cpu/host_allocator.h"
#include "tools/bench/floors.h"
#include "worker_cache/cluster/address.h"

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

  // Makes this the server's end of TLS if there is a certificate, and else the
  // client's.
  absl::Status UseTls(const std::string& certificate = "",
                      const std::string& key = "") {
    SSL_CTX* const context = SSL_CTX_new(TLS_method());
    tls_.reset(SSL_new(context));
    SSL_CTX_free(context);
    SSL* const tls = tls_.get();
    const bool ready =
        tls != nullptr && SSL_set_fd(tls, fd_) == 1 &&
        (certificate.empty()
             ? SSL_connect(tls) == 1
             : SSL_use_certificate_chain_file(tls, certificate.c_str()) == 1 &&
                   SSL_use_PrivateKey_file(tls, key.c_str(),
                                           SSL_FILETYPE_PEM) == 1 &&
                   SSL_accept(tls) == 1);
    return ready ? absl::OkStatus()
                 : absl::UnavailableError("the TLS handshake failed");
  }

  bool Send(const std::byte* data, int64_t size) const {
    return InPieces(size, [&](int64_t at, int64_t piece) {
      return tls_ != nullptr
                 ? SSL_write(tls_.get(), data + at, static_cast<int>(piece))
                 : send(fd_, data + at, piece, MSG_NOSIGNAL);
    });
  }
  bool Receive(std::byte* data, int64_t size) const {
    return InPieces(size, [&](int64_t at, int64_t piece) {
      return tls_ != nullptr
                 ? SSL_read(tls_.get(), data + at, static_cast<int>(piece))
                 : recv(fd_, data + at, piece, 0);
    });
  }

 private:
  static bool InPieces(
      int64_t size,
      absl::FunctionRef<int64_t(int64_t at, int64_t piece)> move) {
    for (int64_t at = 0; at < size;) {
      const int64_t moved = move(at, std::min<int64_t>(size - at, 1 << 20));
      if (moved <= 0) return false;
      at += moved;
    }
    return true;
  }

  const int fd_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
};

// In huge pages, as Farhand's own buffers are.
absl::StatusOr<BufferPtr> PagedInBuffer() {
  FARHAND_ASSIGN_OR_RETURN(BufferPtr buffer,
                           std::make_shared<MemoryPool>(
                               std::make_unique<HostAllocator>(0), kBulkBytes)
                               ->Allocate(kBulkBytes));
  std::fill_n(buffer->data(), kBulkBytes, std::byte{1});
  return buffer;
}

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(port),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

struct TcpClient final : Floor {
  absl::Status RunOnce() override {
    if (socket.Send(buffer->data(), kBulkBytes) &&
        socket.Receive(buffer->data(), 1))
      return absl::OkStatus();
    return absl::UnavailableError("the TCP server has gone");
  }

  Socket socket;
  BufferPtr buffer;
};

}  // namespace

absl::Status ServeTcp(const std::string& certificate, const std::string& key) {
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

  FARHAND_ASSIGN_OR_RETURN(const BufferPtr buffer, PagedInBuffer());
  Socket connection(accept(listener.fd(), nullptr, nullptr));
  if (!certificate.empty())
    FARHAND_RETURN_IF_ERROR(connection.UseTls(certificate, key));
  while (connection.Receive(buffer->data(), kBulkBytes) &&
         connection.Send(buffer->data(), 1)) {
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Floor>> ConnectTcp(const std::string& address,
                                                  bool tls) {
  FARHAND_ASSIGN_OR_RETURN(const Address parsed, Address::Parse(address));
  auto client = std::make_unique<TcpClient>();
  FARHAND_ASSIGN_OR_RETURN(client->buffer, PagedInBuffer());
  const sockaddr_in server = Loopback(parsed.port);
  if (connect(client->socket.fd(), reinterpret_cast<const sockaddr*>(&server),
              sizeof(server)) != 0) {
    return absl::ErrnoToStatus(errno, "cannot connect to " + address);
  }
  if (tls) FARHAND_RETURN_IF_ERROR(client->socket.UseTls());
  return client;
}

}  // namespace farhand::internal
