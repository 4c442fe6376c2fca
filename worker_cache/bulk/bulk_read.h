#ifndef FARHAND_WORKER_CACHE_BULK_BULK_READ_H_
#define FARHAND_WORKER_CACHE_BULK_BULK_READ_H_

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "worker_cache/bulk/stripes.h"
#include "worker_cache/calls/worker_interface.h"

namespace farhand::internal {

// Consumes one chunk of a Read call. Returning an error ends the call. A taker
// that finishes with the chunk later can slow the sender with call.HoldReads().
using ChunkTaker = absl::AnyInvocable<absl::Status(
    const v1::Chunk& chunk, Sink<v1::ReadRequest>& call)>;

// Fetches a large tensor, with one Read call for each of `missing` that is not
// empty: what is still to come of the route's stripes. Passes the chunks to
// `take`, one at a time. Calls `done` once, after it has destroyed `take`.
Canceller StartBulkRead(WorkerInterface& worker, v1::ReadRequest request,
                        const Route& route, absl::Span<const ByteRange> missing,
                        ChunkTaker take, CallDone done);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_BULK_BULK_READ_H_
