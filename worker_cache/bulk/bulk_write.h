#ifndef FARHAND_WORKER_CACHE_BULK_BULK_WRITE_H_
#define FARHAND_WORKER_CACHE_BULK_BULK_WRITE_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "worker_cache/bulk/chunks.h"
#include "worker_cache/calls/worker_interface.h"

namespace farhand::internal {

// Delivers a large tensor, with one Write call for each stripe. Each call
// sends `offer`, and waits without blocking for the "grant": the worker's reply
// that it has reserved the memory. It then sends its stripe of `bytes` from the
// offset in the grant. On a long link, a first attempt does not wait for that.
// Calls `done` once, after it has let go of `bytes`.
//
// If `sent` is given, it counts about how many bytes are on their way or there.
Canceller StartBulkWrite(
    WorkerInterface& worker, v1::WriteRequest offer, const Route& route,
    ChunkSource bytes, CallDone done,
    const std::shared_ptr<std::atomic<int64_t>>& sent = nullptr);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_BULK_BULK_WRITE_H_
