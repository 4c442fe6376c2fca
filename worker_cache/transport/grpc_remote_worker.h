#ifndef FARHAND_WORKER_CACHE_TRANSPORT_GRPC_REMOTE_WORKER_H_
#define FARHAND_WORKER_CACHE_TRANSPORT_GRPC_REMOTE_WORKER_H_

#include <functional>
#include <memory>
#include <string>

#include "base/thread_pool.h"
#include "worker_cache/calls/worker_interface.h"
#include "worker_cache/cluster/address.h"
#include "worker_cache/grpc/grpc_settings.h"
#include "worker_cache/grpc/polled_queue.h"

namespace farhand::internal {

// How to connect to a remote worker.
struct ChannelOptions {
  // The most connections for Write and Read calls. A call takes the first of
  // those that have the fewest calls, so only calls that overlap open more than
  // one. All other methods share one further connection.
  int bulk_connections = kBulkConnections;
  std::function<std::shared_ptr<grpc::Channel>(
      const Address&, const Credentials&, absl::Duration lease,
      absl::Span<const IpAddress>)>
      new_channel = NewChannel;
  Credentials credentials;
  absl::Duration lease = kDefaultLease;  // Until SetLease().
};

// Returns the gRPC transport to a worker in another process. Each channel is
// made on first use. It is made again after a call on it was Unavailable, so
// that the next call dials at once instead of failing with the old channel's
// error. A host name is looked up anew for each connection, and calls wait for
// the lookup without blocking a thread. Errors name the method and `label`.
// Calls in flight go on if the returned object is destroyed.
std::shared_ptr<WorkerInterface> NewGrpcRemoteWorker(
    std::string label, Address address, ChannelOptions options,
    std::shared_ptr<PolledQueue> queue, std::shared_ptr<ThreadPool> callbacks);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_TRANSPORT_GRPC_REMOTE_WORKER_H_
