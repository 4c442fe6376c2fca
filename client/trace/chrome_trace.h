#ifndef FARHAND_CLIENT_TRACE_CHROME_TRACE_H_
#define FARHAND_CLIENT_TRACE_CHROME_TRACE_H_

#include "absl/status/status.h"
#include "client/trace/trace.h"

namespace farhand::internal {

// Writes a trace, which AlignClocks() has sorted, to the file descriptor `fd`
// as JSON in Chrome's Trace Event Format. Events of a track that overlap go on
// separate threads, since a viewer shows only nested events on one.
absl::Status WriteChromeTrace(const Trace& trace, int fd);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_TRACE_CHROME_TRACE_H_
