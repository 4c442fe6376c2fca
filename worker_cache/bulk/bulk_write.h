#ifndef FARHAND_WORKER_CACHE_BULK_BULK_WRITE_H_
#define FARHAND_WORKER_CACHE_BULK_BULK_WRITE_H_

#include "worker_cache/bulk/chunks.h"
#include "worker_cache/calls/worker_interface.h"

namespace farhand::internal {

// Makes one Write call: sends `offer`, waits for the grant without blocking,
// and sends `bytes` from where that says. Calls `done` once, after letting go
// of `bytes`.
Canceller StartBulkWrite(WorkerInterface& worker, v1::WriteRequest offer,
                         ChunkSource bytes, CallDone done);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_BULK_BULK_WRITE_H_
