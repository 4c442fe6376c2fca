#ifndef FARHAND_WORKER_CACHE_BULK_BULK_READ_H_
#define FARHAND_WORKER_CACHE_BULK_BULK_READ_H_

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "worker_cache/calls/worker_interface.h"

namespace farhand::internal {

// Takes one chunk; an error ends the call. `call` can hold back further ones.
using ChunkTaker = absl::AnyInvocable<absl::Status(
    const v1::Chunk& chunk, Sink<v1::ReadRequest>& call)>;

// Makes one Read call. Calls `done` once, after letting go of `take`.
Canceller StartBulkRead(WorkerInterface& worker, v1::ReadRequest request,
                        ChunkTaker take, CallDone done);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_BULK_BULK_READ_H_
