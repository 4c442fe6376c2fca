// Every choice that Farhand makes about gRPC. Some rest on switches that a
// later gRPC may drop, so they are kept together, with TuneProcess().

#ifndef FARHAND_WORKER_CACHE_GRPC_GRPC_SETTINGS_H_
#define FARHAND_WORKER_CACHE_GRPC_GRPC_SETTINGS_H_

#include <array>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "proto/protocol.h"
#include "worker_cache/cluster/address.h"
#include "worker_cache/cluster/credentials.h"
#include "worker_cache/cluster/resolver.h"

namespace grpc {
class Channel;
class ServerBuilder;
class ServerCredentials;
}  // namespace grpc

namespace farhand::internal {

// The settings that gRPC takes only from environment variables.
inline constexpr auto kGrpcEnvironment = std::to_array<
    std::pair<const char*, const char*>>({
    // The event engine polls on threads of its own, which adds a hand-off to
    // each message. Without it, the threads that wait on completion queues
    // poll.
    {"GRPC_EXPERIMENTS", "-event_engine_client,-event_engine_listener"},
    // Once TLS has been used, exit() waits two seconds for gRPC to stop, which
    // it never does.
    {"grpc.openssl_cleanup_timeout", "0"},
});

// The time allowed for looking a host up, and then again for connecting to it.
inline absl::Duration ConnectTimeout(absl::Duration lease) { return lease / 3; }

// The time allowed for acknowledging a ping, or any data.
inline absl::Duration PingTimeout(absl::Duration lease) { return lease / 6; }

// Stands for the lease where a connection goes through a tunnel. On a slow link
// it may be stuck for long and yet be sound, and the tunnel has its own checks.
inline constexpr absl::Duration kUncheckedLease = absl::Hours(24 * 7);

// Returns a channel that shares its connection with no other channel, and
// connects on first use. Calls fail if their connection is silent for a third
// of `lease`. ConfigureServer() sets the same limit for a server.
//
// If `address` has a host name, `ips` must be what that resolves to. The
// channel dials only those, and checks certificates against the name.
std::shared_ptr<grpc::Channel> NewChannel(const Address& address,
                                          const Credentials& credentials = {},
                                          absl::Duration lease = kDefaultLease,
                                          absl::Span<const IpAddress> ips = {});

void ConfigureServer(grpc::ServerBuilder& builder,
                     absl::Duration lease = kDefaultLease);

// If `credentials` has roots, the server requires a certificate of each client.
std::shared_ptr<grpc::ServerCredentials> NewServerCredentials(
    const Credentials& credentials);

// These look at the error's text, because gRPC has no codes for the reasons
// that it could not connect.
bool IsRefusedConnection(const absl::Status& status);
bool IsFailedVerification(const absl::Status& status);

// Starts gRPC for the rest of the process's life. Otherwise it would stop with
// each session, on a thread of its own that races with the next start or exit.
void KeepGrpcRunning();

// Stops exit() from tearing OpenSSL down. gRPC is never stopped, so its threads
// may still be using OpenSSL then.
void KeepOpenSslAtExit();

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_GRPC_GRPC_SETTINGS_H_
