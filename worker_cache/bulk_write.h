#ifndef FARHAND_WORKER_CACHE_BULK_WRITE_H_
#define FARHAND_WORKER_CACHE_BULK_WRITE_H_

#include <cstdint>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "worker_cache/chunks.h"
#include "worker_cache/worker_interface.h"

namespace farhand::internal {

// Fills a receive on `worker` with `bytes`: offers them, waits for the grant
// without blocking, and sends from where the grant says. Calls `done` once,
// after letting go of `bytes`.
Canceller StartBulkWrite(WorkerInterface& worker, const v1::SessionRef& session,
                         uint64_t receive, ChunkSource bytes,
                         absl::AnyInvocable<void(absl::Status) &&> done);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_BULK_WRITE_H_
