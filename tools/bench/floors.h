// What the machine can do with no Farhand in the way. Each floor is a server,
// run as a process of its own, and a client.

#ifndef FARHAND_TOOLS_BENCH_FLOORS_H_
#define FARHAND_TOOLS_BENCH_FLOORS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace farhand::internal {

inline constexpr int64_t kBulkBytes = 64 << 20;

// Commands of `farhand` that only its benchmark uses.
inline constexpr std::string_view kEchoServerCommand = "internal-echo-server";
inline constexpr std::string_view kTcpServerCommand = "internal-tcp-server";

// Each prints "listening on ADDRESS", and serves one connection.
absl::Status ServeEcho();
// With the files of a certificate and its key, it speaks TLS.
absl::Status ServeTcp(const std::string& certificate, const std::string& key);

class Floor {
 public:
  virtual ~Floor() = default;
  virtual absl::Status RunOnce() = 0;
};

// 64 bytes there and back on one gRPC stream, with Farhand's settings. At each
// end one thread both polls and handles, so there is no hand-off.
absl::StatusOr<std::unique_ptr<Floor>> ConnectEcho(const std::string& address);

// kBulkBytes one way on one connection, between buffers that are already paged
// in, and one byte back. TLS is OpenSSL's, with its default settings.
absl::StatusOr<std::unique_ptr<Floor>> ConnectTcp(const std::string& address,
                                                  bool tls);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_BENCH_FLOORS_H_
