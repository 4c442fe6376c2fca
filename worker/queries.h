// Tasks that tell the client something. Call these on the session's strand.

#ifndef FARHAND_WORKER_QUERIES_H_
#define FARHAND_WORKER_QUERIES_H_

#include <cstdint>

#include "worker/session_state.h"
#include "worker_cache/worker_interface.h"

namespace farhand::internal {

void SubmitWatch(SessionState& session, HandlePtr tensor);
void SubmitFetch(SessionState& session, HandlePtr tensor, uint64_t token);
void SubmitStats(SessionState& session, uint64_t token);

// Answers a Read call, and ends it. `caller_left` stops it early.
void SubmitRead(SessionState& session, absl::StatusOr<HandlePtr> tensor,
                uint64_t offset, SinkPtr<v1::ReadResponse> responses,
                std::shared_ptr<Completion> caller_left);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_QUERIES_H_
