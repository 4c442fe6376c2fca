#ifndef FARHAND_WORKER_CONTEXT_COUNTERS_H_
#define FARHAND_WORKER_CONTEXT_COUNTERS_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace farhand::internal {

// The kinds of error that a worker counts. An error counts once, where it
// begins, and not again in each task that inherits it.
enum class ErrorKind : uint8_t {
  kOp,
  kTransfer,        // A receive or a local copy failed.
  kPeer,            // A peer was unreachable, so the client had to relay.
  kProtocol,        // An entry, a batch or a hello was refused.
  kAuthentication,  // A call had no token, or the wrong one.
  kLease,           // A session's lease expired.
};

// The names in reports and metrics, indexed by ErrorKind.
inline constexpr auto kErrorKindNames = std::to_array<std::string_view>(
    {"op", "transfer", "peer", "protocol", "authentication", "lease"});

// Running totals for a whole worker; see v1::Stats. Thread-safe.
struct Counters {
  void Count(ErrorKind kind) { ++errors[static_cast<size_t>(kind)]; }

  std::atomic<int64_t> ops_executed = 0;
  std::atomic<int64_t> ops_cancelled = 0;
  std::atomic<int64_t> bytes_from_clients = 0;
  std::atomic<int64_t> bytes_to_clients = 0;
  std::atomic<int64_t> bytes_from_peers = 0;
  std::atomic<int64_t> bytes_to_peers = 0;
  std::atomic<int64_t> cpu_fallbacks = 0;
  std::array<std::atomic<int64_t>, kErrorKindNames.size()> errors = {};
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CONTEXT_COUNTERS_H_
