#ifndef FARHAND_WORKER_TRANSFER_LOCAL_COPY_H_
#define FARHAND_WORKER_TRANSFER_LOCAL_COPY_H_

#include <cstdint>

#include "absl/status/status.h"
#include "worker/context/session_context.h"

namespace farhand::internal {

// Carries out a COPY entry, which copies `source` to another device of this
// worker, and adds the copy's handle to the table. Call on the session's
// strand.
absl::Status SubmitLocalCopy(SessionContext& session, uint64_t op_id,
                             HandlePtr source, uint64_t device);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_LOCAL_COPY_H_
