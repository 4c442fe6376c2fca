#ifndef FARHAND_WORKER_SESSION_STATS_TASK_H_
#define FARHAND_WORKER_SESSION_STATS_TASK_H_

#include <cstdint>

#include "worker/context/session_context.h"

namespace farhand::internal {

// Carries out a STATS entry: answers with the worker's counts once every
// earlier task of the session has finished. Call on the session's strand.
void SubmitStats(SessionContext& session, uint64_t token);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SESSION_STATS_TASK_H_
