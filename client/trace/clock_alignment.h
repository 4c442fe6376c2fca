#ifndef FARHAND_CLIENT_TRACE_CLOCK_ALIGNMENT_H_
#define FARHAND_CLIENT_TRACE_CLOCK_ALIGNMENT_H_

#include "client/trace/trace.h"

namespace farhand::internal {

// Puts the workers' events on the client's clock, and sorts each process's
// events by their start. Afterwards no receive starts or ends before its send,
// and what did not overlap within a process still does not.
//
// 1. The quickest round trip at each end of the profile gives a worker's rate.
// 2. Every round trip bounds its offset, and every transfer bounds the
//    difference of two workers' offsets. That matters when the workers are much
//    nearer to each other than to the client. Each offset is put in the middle
//    of what these bounds allow.
// 3. A rate that varies can leave no such offsets. So wherever a receive is
//    still early, the rest of its worker's events are delayed.
void AlignClocks(Trace& trace);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_TRACE_CLOCK_ALIGNMENT_H_
