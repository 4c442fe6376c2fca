// Turns host names into IP addresses as ssh does: with getaddrinfo(), and so
// through every service of /etc/nsswitch.conf. gRPC's own resolver knows only
// DNS and /etc/hosts, and can be replaced only for the whole process.

#ifndef FARHAND_WORKER_CACHE_CLUSTER_RESOLVER_H_
#define FARHAND_WORKER_CACHE_CLUSTER_RESOLVER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/future.h"

namespace farhand::internal {

// An IPv4 or IPv6 address in numeric form: "10.0.0.1", "::1" or "fe80::1%eth0".
struct IpAddress {
  bool is_ipv6() const { return text.find(':') != std::string::npos; }
  bool operator==(const IpAddress&) const = default;

  std::string text;
};

using HostLookup = Future<std::vector<IpAddress>>;

// Blocks until the system answers. Returns at least one address, in the
// system's order of preference, or Unavailable with the system's reason.
absl::StatusOr<std::vector<IpAddress>> ResolveHost(const std::string& host);

// Runs ResolveHost() on another thread, which also runs the result's
// continuations. A lookup cannot be interrupted, so nothing ever joins that
// thread, and callers that ask for one host at the same time share a lookup.
//
// Inside a Slurm job, a node whose name does not resolve is looked up by its
// NodeAddr instead.
std::shared_ptr<HostLookup> StartHostLookup(const std::string& host);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CLUSTER_RESOLVER_H_
