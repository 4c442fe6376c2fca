#ifndef FARHAND_WORKER_SESSION_SESSION_REPORT_H_
#define FARHAND_WORKER_SESSION_SESSION_REPORT_H_

#include "worker/context/session_context.h"

namespace farhand::internal {

// What the session holds and waits for. Takes time in proportion to its
// handles. Call on its strand.
v1::SessionReport ReportOn(const SessionContext& session);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SESSION_SESSION_REPORT_H_
