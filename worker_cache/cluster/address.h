#ifndef FARHAND_WORKER_CACHE_CLUSTER_ADDRESS_H_
#define FARHAND_WORKER_CACHE_CLUSTER_ADDRESS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace farhand::internal {

inline constexpr int kDefaultPort = 7070;

// A host and a TCP port.
struct Address {
  enum class Family : uint8_t { kName, kIPv4, kIPv6 };

  // Takes "name:port", "1.2.3.4:port" or "[::1]:port". The port may be left
  // out, and "grpc://" may come first. The error quotes `text`.
  static absl::StatusOr<Address> Parse(std::string_view text);

  // Like Parse(), but also allows port 0, which means any free port.
  static absl::StatusOr<Address> ParseForListening(std::string_view text);

  bool IsLoopback() const;
  std::string ToString() const;

  Family family = Family::kName;
  std::string host;  // In lower case, without brackets.
  int port = kDefaultPort;
};

// Splits at commas and white space.
std::vector<std::string> SplitAddressList(std::string_view list);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CLUSTER_ADDRESS_H_
