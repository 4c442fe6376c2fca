#include "worker_cache/ssh/tunnel.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "base/errors.h"
#include "base/stopwatch.h"
#include "base/thread_rules.h"
#include "proto/protocol.h"
#include "tensor/file.h"
#include "worker_cache/grpc/grpc_settings.h"
#include "worker_cache/grpc/port_listener.h"
#include "worker_cache/ssh/tunnel_window.h"

namespace farhand::internal {
namespace {

struct FrameHeader {
  static constexpr int32_t kHeartbeat = 0;
  static constexpr int32_t kOpen = -1;
  static constexpr int32_t kClose = -2;
  static constexpr int32_t kReceipt = -3;

  uint32_t connection = 0;
  int32_t size = kHeartbeat;
};

// Connections take turns of this size, so that ops get past bulk data.
constexpr size_t kFrameBytes = 64 << 10;
// A session needs five. Any user of the client's host can open more.
constexpr size_t kMostConnections = 64;

void MakeNonBlocking(int descriptor) {
  fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK);
}

bool MustTryAgain() { return errno == EAGAIN || errno == EINTR; }

// Invalid on failure. The address is this process's own, so the wait is short.
Descriptor Dial(const Address& address) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), absl::StrCat(address.port).c_str(),
                  &hints, &found) != 0)
    return Descriptor(-1);
  const absl::Cleanup free_found = [found] { freeaddrinfo(found); };
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    Descriptor socket(::socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (connect(socket.get(), each->ai_addr, each->ai_addrlen) != 0) continue;
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    MakeNonBlocking(socket.get());
    return socket;
  }
  return Descriptor(-1);
}

// One end. It reads its sockets only while its window has room. A socket that
// takes no more holds up the others, but gRPC always reads what comes.
class Tunnel {
 public:
  struct Options {
    int input;
    int output;
    absl::Duration lease;
    // At the client's end: a pipe that brings accepted sockets, as ints.
    int accepted = -1;
    // At the worker's end: where connections go.
    std::optional<Address> worker;
  };

  explicit Tunnel(Options options) : options_(std::move(options)) {}

  absl::Status Run() {
    CheckMayWait();
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    MakeNonBlocking(options_.input);
    MakeNonBlocking(options_.output);
    while (true) FARHAND_RETURN_IF_ERROR(Step());
  }

 private:
  static absl::Status Ended() {
    return absl::UnavailableError("ssh has ended");
  }

  absl::Status Step() {
    enum : uint8_t { kInput, kAccepted, kOutput, kFirstSocket };
    std::vector<pollfd> polled;
    const auto watch = [&](int descriptor, int events) {
      polled.push_back({.fd = events != 0 ? descriptor : -1,
                        .events = static_cast<int16_t>(events)});
    };
    watch(options_.input, stalled_ ? POLLRDHUP : POLLIN);
    watch(options_.accepted, POLLIN);
    watch(options_.output, outgoing_.empty() ? 0 : POLLOUT);
    const bool has_room =
        outgoing_.empty() && window_.HasRoom(clock_.elapsed());
    std::vector<uint32_t> connections;
    for (const auto& [connection, socket] : sockets_) {
      connections.push_back(connection);
      watch(socket.get(),
            (has_room ? POLLIN : 0) |
                (stalled_ && connection == arriving_.connection ? POLLOUT : 0));
    }
    const absl::Duration tick = options_.lease / kTicksInLease;
    const timespec timeout = absl::ToTimespec(
        std::max(tick - since_tick_.elapsed(), absl::ZeroDuration()));
    if (ppoll(polled.data(), polled.size(), &timeout, nullptr) < 0 &&
        errno != EINTR)
      return absl::ErrnoToStatus(errno, "poll");

    if (has_room) {
      for (size_t i = 0; i < connections.size(); ++i) {
        if (polled[kFirstSocket + i].revents != 0) ReadSocket(connections[i]);
      }
    }
    if (polled[kAccepted].revents != 0) Accept();
    if (polled[kInput].revents != 0)
      FARHAND_RETURN_IF_ERROR(stalled_ ? Ended() : ReadInput());
    FARHAND_RETURN_IF_ERROR(Deliver());
    if (since_tick_.elapsed() >= tick) FARHAND_RETURN_IF_ERROR(Tick());
    return WriteOutput();
  }

  // Silence is counted in ticks, so that a worker that was itself stopped does
  // not blame its client.
  absl::Status Tick() {
    since_tick_ = Stopwatch();
    if (!options_.worker.has_value()) {
      if (outgoing_.empty()) Send({});
    } else if (++silent_ticks_ == kTicksInLease - 1) {
      return absl::DeadlineExceededError("the client has gone silent");
    }
    return absl::OkStatus();
  }

  // ---- From the sockets to the stream ----

  void Send(FrameHeader header) {
    outgoing_.append(reinterpret_cast<const char*>(&header), sizeof(header));
  }

  void Accept() {
    int number = -1;
    if (read(options_.accepted, &number, sizeof(number)) <= 0) return;
    Descriptor socket(number);
    if (sockets_.size() >= kMostConnections) return;
    sockets_.emplace(++last_connection_, std::move(socket));
    Send({last_connection_, FrameHeader::kOpen});
  }

  void Drop(uint32_t connection) {
    sockets_.erase(connection);
    Send({connection, FrameHeader::kClose});
  }

  void ReadSocket(uint32_t connection) {
    const ssize_t size =
        read(sockets_.at(connection).get(), scratch_.data(), scratch_.size());
    if (size > 0) {
      Send({connection, static_cast<int32_t>(size)});
      outgoing_.append(scratch_.data(), size);
      window_.NoteSent(size, clock_.elapsed());
    } else if (size == 0 || !MustTryAgain()) {
      Drop(connection);
    }
  }

  absl::Status WriteOutput() {
    if (outgoing_.empty()) return absl::OkStatus();
    const ssize_t size =
        write(options_.output, outgoing_.data(), outgoing_.size());
    if (size < 0) return MustTryAgain() ? absl::OkStatus() : Ended();
    outgoing_.erase(0, size);
    return absl::OkStatus();
  }

  // ---- From the stream to the sockets ----

  absl::Status ReadInput() {
    const ssize_t size = read(options_.input, scratch_.data(), scratch_.size());
    if (size < 0 && MustTryAgain()) return absl::OkStatus();
    if (size <= 0) return Ended();
    silent_ticks_ = 0;
    incoming_.append(scratch_.data(), size);
    return absl::OkStatus();
  }

  absl::Status Deliver() {
    std::string_view rest = incoming_;
    stalled_ = false;
    while (!rest.empty() && !stalled_) {
      if (arriving_.size > 0) {
        const size_t taken = WriteSocket(rest.substr(0, arriving_.size));
        arriving_.size -= static_cast<int32_t>(taken);
        rest.remove_prefix(taken);
        if (arriving_.size == 0) Send({.size = FrameHeader::kReceipt});
      } else if (rest.size() >= sizeof(arriving_)) {
        std::memcpy(&arriving_, rest.data(), sizeof(arriving_));
        rest.remove_prefix(sizeof(arriving_));
        FARHAND_RETURN_IF_ERROR(BeginFrame());
      } else {
        break;
      }
    }
    incoming_.erase(0, incoming_.size() - rest.size());
    return absl::OkStatus();
  }

  absl::Status BeginFrame() {
    const auto [connection, size] = arriving_;
    if (size == FrameHeader::kClose) {
      sockets_.erase(connection);
    } else if (size == FrameHeader::kOpen && options_.worker.has_value()) {
      Descriptor socket = Dial(*options_.worker);
      socket.valid()
          ? (void)sockets_.insert_or_assign(connection, std::move(socket))
          : Drop(connection);
    } else if (size == FrameHeader::kReceipt) {
      window_.NoteReceipt(clock_.elapsed());
    } else if (std::cmp_greater(size, kFrameBytes)) {
      return absl::DataLossError(
          "something else has written to ssh's input or output");
    }
    return absl::OkStatus();
  }

  // Returns how many bytes are dealt with. Those for a closed socket are lost.
  size_t WriteSocket(std::string_view bytes) {
    const auto found = sockets_.find(arriving_.connection);
    if (found == sockets_.end()) return bytes.size();
    const ssize_t size = write(found->second.get(), bytes.data(), bytes.size());
    if (size >= 0) return size;
    stalled_ = MustTryAgain();
    if (!stalled_) Drop(arriving_.connection);
    return 0;
  }

  const Options options_;
  std::map<uint32_t, Descriptor> sockets_;
  uint32_t last_connection_ = 0;
  std::vector<char> scratch_ = std::vector<char>(kFrameBytes);
  std::string outgoing_;
  std::string incoming_;
  // The frame that `incoming_` continues, with the size that is left of it.
  FrameHeader arriving_;
  bool stalled_ = false;  // That frame's socket takes no more for now.
  TunnelWindow window_;
  const Stopwatch clock_;
  Stopwatch since_tick_;
  int silent_ticks_ = 0;
};

}  // namespace

absl::Status RunClientEndOfTunnel(
    int stream, absl::Duration lease,
    absl::FunctionRef<void(const Address&)> on_listening) {
  std::array<int, 2> pipe_ends;
  if (pipe2(pipe_ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
    return absl::ErrnoToStatus(errno, "pipe");
  const Descriptor accepted(pipe_ends[0]);
  const Descriptor accepting(pipe_ends[1]);
  const absl::Cleanup close_the_unclaimed = [&] {
    for (int socket = -1; read(accepted.get(), &socket, sizeof(socket)) > 0;)
      close(socket);
  };

  Address address = {Address::Family::kIPv4, "127.0.0.1", 0};
  FARHAND_ASSIGN_OR_RETURN(const std::unique_ptr<PortListener> listener,
                           PortListener::Bind(address));
  FARHAND_RETURN_IF_ERROR(listener->Start(
      PingTimeout(kUncheckedLease), [&](int /*listening*/, int socket) {
        if (write(accepting.get(), &socket, sizeof(socket)) < 0) close(socket);
      }));
  address.port = listener->port();
  on_listening(address);
  return Tunnel({stream, stream, lease, accepted.get()}).Run();
}

absl::Status RunWorkerEndOfTunnel(int input, int output, absl::Duration lease,
                                  const Address& worker) {
  return Tunnel({.input = input,
                 .output = output,
                 .lease = lease,
                 .worker = worker})
      .Run();
}

}  // namespace farhand::internal
