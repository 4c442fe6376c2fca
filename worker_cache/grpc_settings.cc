#include "worker_cache/grpc_settings.h"

#include <malloc.h>

#include <array>
#include <cstdlib>

#include "grpc/grpc.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "grpcpp/server_builder.h"
#include "proto/protocol.h"
#include "worker_cache/tune_process.h"

namespace farhand {

void TuneProcess() {
  // gRPC allocates a buffer for each read; fresh pages would halve its speed.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  // The event engine polls on threads of its own, which adds a hand-off to each
  // message. Without it, the threads that wait on completion queues poll.
  setenv("GRPC_EXPERIMENTS", "-event_engine_client,-event_engine_listener",
         /*overwrite=*/1);
}

namespace internal {
namespace {

struct Setting {
  const char* name;
  int value;
};

constexpr auto kBothEnds = std::to_array<Setting>({
    {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMaxMessageBytes},
    // Bulk speed.
    {GRPC_ARG_TCP_READ_CHUNK_SIZE, 256 << 10},
    {GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20},
    {GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 16 << 20},
    // Pings are no reason to disconnect.
    {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
});

constexpr auto kClient = std::to_array<Setting>({
    // Connections go where Farhand is told, whatever https_proxy or DNS says.
    {GRPC_ARG_ENABLE_HTTP_PROXY, 0},
    {GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1},
    // Equal channels would share a connection, and bulk data would delay ops.
    {GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1},
    // Retries would keep a copy of what a stream sends.
    {GRPC_ARG_ENABLE_RETRIES, 0},
    // A restarted worker is found within a second, jitter included. The minimum
    // backoff is left alone: it is really the time allowed for connecting.
    {GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100},
    {GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 800},
    {GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 800},
});

// The scheme is explicit, so that a host named "unix" stays a host.
std::string TargetUri(const Address& address) {
  constexpr std::array kSchemes = {"dns:///", "ipv4:", "ipv6:"};
  return kSchemes[static_cast<size_t>(address.family)] + address.ToString();
}

}  // namespace

std::shared_ptr<grpc::Channel> NewChannel(const Address& address) {
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : kBothEnds) arguments.SetInt(name, value);
  for (const auto& [name, value] : kClient) arguments.SetInt(name, value);
  return grpc::CreateCustomChannel(
      TargetUri(address), grpc::InsecureChannelCredentials(), arguments);
}

void ConfigureServer(grpc::ServerBuilder& builder) {
  for (const auto& [name, value] : kBothEnds)
    builder.AddChannelArgument(name, value);
  // A second worker on a port must fail, not take half of its connections.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
}

void KeepGrpcRunning() {
  [[maybe_unused]] static const bool kStarted = (grpc_init(), true);
}

}  // namespace internal
}  // namespace farhand
