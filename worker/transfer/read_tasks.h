// Tasks that tell the client something. Call these on the session's strand.

#ifndef FARHAND_WORKER_TRANSFER_READ_TASKS_H_
#define FARHAND_WORKER_TRANSFER_READ_TASKS_H_

#include <cstdint>

#include "worker/context/session_context.h"
#include "worker_cache/calls/worker_interface.h"

namespace farhand::internal {

void SubmitWatch(SessionContext& session, HandlePtr tensor);
void SubmitFetch(SessionContext& session, HandlePtr tensor, uint64_t token);

// Answers a Read call, and ends it. `caller_left` stops it early.
void SubmitRead(SessionContext& session, absl::StatusOr<HandlePtr> tensor,
                uint64_t offset, SinkPtr<v1::ReadResponse> responses,
                std::shared_ptr<Completion> caller_left);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_READ_TASKS_H_
