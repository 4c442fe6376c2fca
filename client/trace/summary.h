#ifndef FARHAND_CLIENT_TRACE_SUMMARY_H_
#define FARHAND_CLIENT_TRACE_SUMMARY_H_

#include <string>

#include "client/trace/trace.h"

namespace farhand::internal {

// Tables for people: time by op and worker, bytes by path, and the lines that
// waited most, followed by the trace's notes. Control characters are escaped.
std::string Summarize(const Trace& trace);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_TRACE_SUMMARY_H_
