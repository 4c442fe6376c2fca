#ifndef FARHAND_TESTS_SUPPORT_PROXY_H_
#define FARHAND_TESTS_SUPPORT_PROXY_H_

#include <array>
#include <cstdint>
#include <deque>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "absl/time/time.h"

namespace farhand::internal {

// A port of 127.0.0.1 that the system gives to nobody else, and that refuses
// connections until a server of the test's listens on it.
class ReservedPort {
 public:
  ReservedPort();
  ReservedPort(const ReservedPort&) = delete;
  ~ReservedPort();

  int socket() const { return socket_; }
  int number() const { return number_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(number_); }

 private:
  int socket_;
  int number_;
};

// Forwards TCP to a loopback port, as badly as it is told to. Thread-safe.
class Proxy {
 public:
  enum Direction : uint8_t { kRequests, kReplies };

  explicit Proxy(int target_port);
  ~Proxy();

  std::string address() const { return port_.address(); }

  // Breaks every connection, and loses what is on its way.
  void Cut();
  // The same each time that this many more bytes have passed. 0: never.
  void CutEvery(int64_t bytes);
  // Breaks only the first connection that has passed this many bytes.
  void CutFirstToCarry(int64_t bytes);
  // The connections that exist now carry nothing more, and never close.
  void Silence();
  // Delays each byte by this much.
  void SetDelay(absl::Duration delay);
  // Lets only this many more bytes through. Negative: no limit.
  void Allow(Direction direction, int64_t bytes);

  int64_t bytes_passed() const;
  int64_t most_bytes_in_a_connection() const;
  int64_t cuts() const;

 private:
  struct Piece {
    absl::Time due;
    std::string bytes;  // Empty for the end of the stream.
  };
  // By Direction: where it is read from, and what is on its way.
  struct Connection {
    std::array<int, 2> sockets;
    std::array<std::deque<Piece>, 2> pieces;
    int64_t bytes_passed = 0;
    bool silent = false;
    bool broken = false;
  };

  void Run(const std::stop_token& stop);
  void Accept();
  bool WantsInput(const Connection& connection, int direction) const;
  void Receive(Connection& connection, int direction);
  void Forward(Connection& connection, int direction);
  void BreakAll();

  const ReservedPort port_;
  const int target_port_;

  mutable std::mutex mu_;
  std::list<Connection> connections_;
  absl::Duration delay_;
  std::array<int64_t, 2> allowed_ = {-1, -1};
  int64_t bytes_passed_ = 0;
  int64_t most_bytes_in_a_connection_ = 0;
  int64_t cut_one_at_ = INT64_MAX;
  int64_t cut_interval_ = 0;
  int64_t next_cut_ = 0;
  int64_t cuts_ = 0;

  std::jthread thread_;
};

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_SUPPORT_PROXY_H_
