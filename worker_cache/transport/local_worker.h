#ifndef FARHAND_WORKER_CACHE_TRANSPORT_LOCAL_WORKER_H_
#define FARHAND_WORKER_CACHE_TRANSPORT_LOCAL_WORKER_H_

#include <memory>
#include <string>

#include "base/thread_pool.h"
#include "worker_cache/calls/worker_interface.h"
#include "worker_cache/grpc/polled_queue.h"

namespace farhand::internal {

// Returns the transport to a worker in this process. It gives the same
// guarantees as the gRPC transport (see Sink), but passes messages through the
// `callbacks` pool without serializing them. `queue` runs the timers for
// deadlines.
std::shared_ptr<WorkerInterface> NewLocalWorker(
    std::string label, std::shared_ptr<WorkerInterface> worker,
    std::shared_ptr<PolledQueue> queue, std::shared_ptr<ThreadPool> callbacks);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_TRANSPORT_LOCAL_WORKER_H_
