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

struct ChannelOptions {
  // Write and Read take turns on these, apart from the one connection that the
  // other methods share.
  int bulk_connections = 1;
  std::function<std::shared_ptr<grpc::Channel>(
      const Address&, const Credentials&, absl::Duration lease,
      absl::Span<const IpAddress>)>
      new_channel = NewChannel;
  Credentials credentials;
  absl::Duration lease = kDefaultLease;  // Until SetLease().
};

// A worker in another process. Each channel is made once, on first use, and
// again after a call on it was Unavailable, so that the next call dials at once
// instead of failing on old news. A host name is looked up anew for each
// connection, while calls wait without blocking. Errors name the method and
// `label`. Calls go on if the worker object is destroyed.
std::shared_ptr<WorkerInterface> NewGrpcRemoteWorker(
    std::string label, Address address, ChannelOptions options,
    std::shared_ptr<PolledQueue> queue, std::shared_ptr<ThreadPool> callbacks);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_TRANSPORT_GRPC_REMOTE_WORKER_H_
