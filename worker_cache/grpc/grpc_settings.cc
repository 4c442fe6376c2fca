#include "worker_cache/grpc/grpc_settings.h"

#include <malloc.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "grpc/grpc.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server_builder.h"
#include "worker_cache/tune_process.h"

namespace farhand {

void TuneProcess() {
  // gRPC allocates a buffer for each read; fresh pages would halve its speed.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  for (const auto& [name, value] : internal::kGrpcEnvironment)
    setenv(name, value, /*overwrite=*/1);
  internal::KeepOpenSslAtExit();
}

namespace internal {
namespace {

struct Setting {
  const char* name;
  int value;
};

constexpr auto kBothEnds = std::to_array<Setting>({
    {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMaxMessageBytes},
    // Large reads, frames and flow-control windows speed up bulk transfers.
    {GRPC_ARG_TCP_READ_CHUNK_SIZE, 256 << 10},
    {GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20},
    {GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 32 << 20},
    // With probing on, gRPC widens the flow-control window until a slow
    // receiver is buffering hundreds of megabytes.
    {GRPC_ARG_HTTP2_BDP_PROBE, 0},
    // Pings are no reason to disconnect.
    {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
});

constexpr auto kClient = std::to_array<Setting>({
    // Connections go where Farhand is told, whatever https_proxy says.
    {GRPC_ARG_ENABLE_HTTP_PROXY, 0},
    // Equal channels would share a connection, and bulk data would delay ops.
    {GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1},
    // Retries would keep a copy of what a stream sends.
    {GRPC_ARG_ENABLE_RETRIES, 0},
    // A restarted worker is found within a second, jitter included.
    {GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100},
    {GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 800},
});

// gRPC tries the addresses in order. One list holds one IP version, so beside
// IPv6 addresses the IPv4 ones take their mapped form, which gRPC dials even on
// a host without IPv6.
std::string TargetUri(absl::Span<const IpAddress> ips, int port) {
  const bool any_ipv6 = std::ranges::any_of(ips, &IpAddress::is_ipv6);
  const auto append = [&](std::string* uri, const IpAddress& ip) {
    if (any_ipv6) {
      absl::StrAppend(uri, ip.is_ipv6() ? "[" : "[::ffff:",
                      absl::StrReplaceAll(ip.text, {{"%", "%25"}}), "]:", port);
    } else {
      absl::StrAppend(uri, ip.text, ":", port);
    }
  };
  return (any_ipv6 ? "ipv6:" : "ipv4:") + absl::StrJoin(ips, ",", append);
}

// A connection with calls on it is pinged after a sixth of the lease, and has
// as long again to answer.
std::array<Setting, 3> KeepAlive(absl::Duration lease) {
  const int interval =
      static_cast<int>(absl::ToInt64Milliseconds(PingTimeout(lease)));
  return {{{GRPC_ARG_KEEPALIVE_TIME_MS, interval},
           // This bounds only TCP's own retries: gRPC never starts its timer.
           {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, interval},
           {"grpc.http2.ping_timeout_ms", interval}}};
}

}  // namespace

std::shared_ptr<grpc::Channel> NewChannel(const Address& address,
                                          const Credentials& credentials,
                                          absl::Duration lease,
                                          absl::Span<const IpAddress> ips) {
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : kBothEnds) arguments.SetInt(name, value);
  for (const auto& [name, value] : kClient) arguments.SetInt(name, value);
  for (const auto& [name, value] : KeepAlive(lease))
    arguments.SetInt(name, value);
  // Despite its name, this is the time allowed for connecting.
  arguments.SetInt(
      GRPC_ARG_MIN_RECONNECT_BACKOFF_MS,
      static_cast<int>(absl::ToInt64Milliseconds(ConnectTimeout(lease))));
  const IpAddress literal = {address.host};
  if (address.family != Address::Family::kName) ips = {&literal, 1};
  if (!credentials.server_name.empty()) {
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, credentials.server_name);
  } else if (address.family == Address::Family::kName) {
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, address.ToString());
  }
  return grpc::CreateCustomChannel(
      TargetUri(ips, address.port),
      credentials.uses_tls()
          ? grpc::SslCredentials({.pem_root_certs = credentials.roots,
                                  .pem_private_key = credentials.key,
                                  .pem_cert_chain = credentials.certificate})
          : grpc::InsecureChannelCredentials(),
      arguments);
}

void ConfigureServer(grpc::ServerBuilder& builder, absl::Duration lease) {
  for (const auto& [name, value] : kBothEnds)
    builder.AddChannelArgument(name, value);
  for (const auto& [name, value] : KeepAlive(lease))
    builder.AddChannelArgument(name, value);
  // A second worker on a port must fail, not take half of its connections.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Nothing pings a connection that has no calls, and its other end may be
  // gone.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 600'000);
  // gRPC would inflate a message whole before it checks its size.
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
}

std::shared_ptr<grpc::ServerCredentials> NewServerCredentials(
    const Credentials& credentials) {
  if (!credentials.uses_tls()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      credentials.roots.empty()
          ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
          : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = credentials.roots;
  options.pem_key_cert_pairs = {{credentials.key, credentials.certificate}};
  return grpc::SslServerCredentials(options);
}

bool IsRefusedConnection(const absl::Status& status) {
  return absl::IsUnavailable(status) &&
         absl::StrContains(status.message(), std::strerror(ECONNREFUSED));
}

bool IsFailedVerification(const absl::Status& status) {
  return absl::IsUnavailable(status) &&
         (absl::StrContains(status.message(), "certificate verify failed") ||
          absl::StrContains(status.message(), "not in peer certificate"));
}

void KeepOpenSslAtExit() {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
}

void KeepGrpcRunning() {
  [[maybe_unused]] static const bool kStarted = (grpc_init(), true);
}

}  // namespace internal
}  // namespace farhand
