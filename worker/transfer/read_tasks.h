// Tasks that give the client a tensor's outcome or its elements, once the
// tensor has been computed. Call these functions on the session's strand.

#ifndef FARHAND_WORKER_TRANSFER_READ_TASKS_H_
#define FARHAND_WORKER_TRANSFER_READ_TASKS_H_

#include <cstdint>

#include "worker/context/session_context.h"
#include "worker_cache/bulk/stripes.h"
#include "worker_cache/calls/worker_interface.h"

namespace farhand::internal {

// Carries out a WATCH entry: tells the client whether the tensor succeeded.
void SubmitWatch(SessionContext& session, HandlePtr tensor);
// Carries out a FETCH entry: sends a small tensor's elements in a reply.
void SubmitFetch(SessionContext& session, HandlePtr tensor, uint64_t token);

// Serves a Read call: sends a range of the bytes of a ready tensor, and
// ends the call. Stops early if `caller_left` resolves.
void SubmitRead(SessionContext& session, absl::StatusOr<HandlePtr> tensor,
                ByteRange range, SinkPtr<v1::ReadResponse> responses,
                std::shared_ptr<Completion> caller_left);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_READ_TASKS_H_
