// Every choice that Farhand makes about gRPC. Some rest on switches that a
// later gRPC may drop, so they are kept together, with TuneProcess().

#ifndef FARHAND_WORKER_CACHE_GRPC_SETTINGS_H_
#define FARHAND_WORKER_CACHE_GRPC_SETTINGS_H_

#include <memory>

#include "worker_cache/address.h"

namespace grpc {
class Channel;
class ServerBuilder;
}  // namespace grpc

namespace farhand::internal {

// A channel with a connection of its own. It connects on first use.
std::shared_ptr<grpc::Channel> NewChannel(const Address& address);

void ConfigureServer(grpc::ServerBuilder& builder);

// Starts gRPC for the rest of the process's life. Otherwise it would stop with
// each session, on a thread of its own that races with the next start or exit.
void KeepGrpcRunning();

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_GRPC_SETTINGS_H_
