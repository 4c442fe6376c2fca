#ifndef FARHAND_WORKER_SESSION_SESSION_REPORT_H_
#define FARHAND_WORKER_SESSION_SESSION_REPORT_H_

#include "worker/context/session_context.h"

namespace farhand::internal {

// Describes what the session holds and waits for, for an Inspect call. Takes
// time in proportion to the number of handles. Call on the session's strand.
v1::SessionReport ReportOn(const SessionContext& session);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SESSION_SESSION_REPORT_H_
