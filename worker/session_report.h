#ifndef FARHAND_WORKER_SESSION_REPORT_H_
#define FARHAND_WORKER_SESSION_REPORT_H_

#include "worker/session_state.h"

namespace farhand::internal {

// What the session holds and waits for. Takes time in proportion to its
// handles. Call on its strand.
v1::SessionReport ReportOn(const SessionState& session);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SESSION_REPORT_H_
