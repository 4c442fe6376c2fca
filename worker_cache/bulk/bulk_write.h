#ifndef FARHAND_WORKER_CACHE_BULK_BULK_WRITE_H_
#define FARHAND_WORKER_CACHE_BULK_BULK_WRITE_H_

#include "worker_cache/bulk/chunks.h"
#include "worker_cache/calls/worker_interface.h"

namespace farhand::internal {

// Makes one Write call, which delivers a large tensor. Sends `offer`, and waits
// without blocking for the "grant": the worker's reply that it has reserved the
// memory. Then sends `bytes` from the offset in the grant. Calls `done` once,
// after it has let go of `bytes`.
Canceller StartBulkWrite(WorkerInterface& worker, v1::WriteRequest offer,
                         ChunkSource bytes, CallDone done);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_BULK_BULK_WRITE_H_
