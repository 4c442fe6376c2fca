// The source lines of a C++ program's waits. While the profile runs, only
// addresses are noted, since looking one up takes milliseconds.

#ifndef FARHAND_CLIENT_PROFILER_CALLER_LINES_H_
#define FARHAND_CLIENT_PROFILER_CALLER_LINES_H_

#include <string>

#include "client/trace/trace.h"

namespace farhand::internal {

// A LineFinder that gives the address of this thread's CallerScope.
std::string CallerAddress();

// Replaces such addresses with the best that addr2line knows: "FILE:LINE" for
// code that was built with -g, else the function, else "BINARY+0xOFFSET".
void LookUpCallers(TraceProcess& client);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_PROFILER_CALLER_LINES_H_
