#include "tests/support/proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "absl/log/check.h"
#include "absl/time/clock.h"

namespace farhand::internal {
namespace {

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(port),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

void SwitchOn(int socket, int level, int option) {
  const int yes = 1;
  PCHECK(setsockopt(socket, level, option, &yes, sizeof(yes)) == 0);
}

}  // namespace

ReservedPort::ReservedPort()
    : socket_(
          ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  SwitchOn(socket_, SOL_SOCKET, SO_REUSEADDR);
  sockaddr_in address = Loopback(0);
  socklen_t size = sizeof(address);
  PCHECK(bind(socket_, reinterpret_cast<sockaddr*>(&address), size) == 0);
  PCHECK(getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size) ==
         0);
  number_ = ntohs(address.sin_port);
}

ReservedPort::~ReservedPort() { close(socket_); }

Proxy::Proxy(int target_port) : target_port_(target_port) {
  PCHECK(listen(port_.socket(), SOMAXCONN) == 0);
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

Proxy::~Proxy() {
  thread_ = {};
  for (const Connection& connection : connections_)
    std::ranges::for_each(connection.sockets, close);
}

void Proxy::Cut() {
  const std::lock_guard lock(mu_);
  BreakAll();
}

void Proxy::CutEvery(int64_t bytes) {
  const std::lock_guard lock(mu_);
  cut_interval_ = bytes;
  next_cut_ = bytes_passed_ + bytes;
}

void Proxy::CutFirstToCarry(int64_t bytes) {
  const std::lock_guard lock(mu_);
  cut_one_at_ = bytes;
}

void Proxy::Silence() {
  const std::lock_guard lock(mu_);
  for (Connection& connection : connections_) connection.silent = true;
}

void Proxy::SetDelay(absl::Duration delay) {
  const std::lock_guard lock(mu_);
  delay_ = delay;
}

void Proxy::Allow(Direction direction, int64_t bytes) {
  const std::lock_guard lock(mu_);
  allowed_[direction] = bytes;
}

int64_t Proxy::bytes_passed() const {
  const std::lock_guard lock(mu_);
  return bytes_passed_;
}

int64_t Proxy::most_bytes_in_a_connection() const {
  const std::lock_guard lock(mu_);
  return most_bytes_in_a_connection_;
}

int64_t Proxy::cuts() const {
  const std::lock_guard lock(mu_);
  return cuts_;
}

void Proxy::Run(const std::stop_token& stop) {
  for (std::vector<pollfd> inputs; !stop.stop_requested();) {
    // What cannot be forwarded at once is tried again when this times out.
    poll(inputs.data(), inputs.size(), /*timeout=*/2);
    const std::lock_guard lock(mu_);
    Accept();
    inputs = {{port_.socket(), POLLIN}};
    for (Connection& connection : connections_) {
      for (const int direction : {kRequests, kReplies}) {
        Receive(connection, direction);
        Forward(connection, direction);
        if (WantsInput(connection, direction))
          inputs.push_back({connection.sockets[direction], POLLIN});
      }
    }
    connections_.remove_if([](const Connection& connection) {
      if (connection.broken) std::ranges::for_each(connection.sockets, close);
      return connection.broken;
    });
  }
}

void Proxy::Accept() {
  const int caller = accept4(port_.socket(), nullptr, nullptr, SOCK_CLOEXEC);
  if (caller < 0) return;
  const int target = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address = Loopback(target_port_);
  connections_.push_back(
      {.sockets = {caller, target},
       .broken = connect(target, reinterpret_cast<const sockaddr*>(&address),
                         sizeof(address)) != 0});
  for (const int end : {caller, target})
    SwitchOn(end, IPPROTO_TCP, TCP_NODELAY);
}

bool Proxy::WantsInput(const Connection& connection, int direction) const {
  constexpr size_t kMostPieces = 64;
  const std::deque<Piece>& pieces = connection.pieces[direction];
  return !connection.broken && !connection.silent &&
         pieces.size() < kMostPieces &&
         (pieces.empty() || !pieces.back().bytes.empty());
}

void Proxy::Receive(Connection& connection, int direction) {
  if (!WantsInput(connection, direction)) return;
  static thread_local std::array<char, 64 << 10> buffer;
  const ssize_t size = recv(connection.sockets[direction], buffer.data(),
                            buffer.size(), MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return;
  connection.pieces[direction].push_back(
      {absl::Now() + delay_,
       std::string(buffer.data(), std::max<ssize_t>(size, 0))});
}

void Proxy::Forward(Connection& connection, int direction) {
  std::deque<Piece>& pieces = connection.pieces[direction];
  int64_t& allowed = allowed_[direction];
  while (!connection.broken && !connection.silent && allowed != 0 &&
         !pieces.empty() && pieces.front().due <= absl::Now()) {
    std::string& bytes = pieces.front().bytes;
    int64_t size = std::ssize(bytes);
    if (allowed > 0) size = std::min(size, allowed);
    if (cut_interval_ > 0) size = std::min(size, next_cut_ - bytes_passed_);
    size = send(connection.sockets[1 - direction], bytes.data(), size,
                MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size < 0 && errno == EAGAIN) return;
    connection.broken = size <= 0;
    if (connection.broken) return;
    if (bytes.erase(0, size).empty()) pieces.pop_front();
    if (allowed > 0) allowed -= size;
    bytes_passed_ += size;
    connection.bytes_passed += size;
    most_bytes_in_a_connection_ =
        std::max(most_bytes_in_a_connection_, connection.bytes_passed);
    if (connection.bytes_passed >= cut_one_at_) {
      cut_one_at_ = INT64_MAX;
      ++cuts_;
      connection.broken = true;
    }
    if (cut_interval_ > 0 && bytes_passed_ == next_cut_) {
      next_cut_ += cut_interval_;
      BreakAll();
    }
  }
}

void Proxy::BreakAll() {
  ++cuts_;
  for (Connection& connection : connections_) connection.broken = true;
}

}  // namespace farhand::internal
