#ifndef FARHAND_BASE_PARALLEL_FOR_H_
#define FARHAND_BASE_PARALLEL_FOR_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "base/thread_pool.h"

namespace farhand::internal {

// Calls body(begin, end) for each run of `grain` numbers from 0 up to `count`,
// and returns when all have been. This thread works through them, and those of
// `helpers` that are idle join in, so it never waits behind other work. The
// runs are the same whoever takes them. `helpers` may be null.
void ParallelFor(ThreadPool* helpers, int64_t count, int64_t grain,
                 absl::FunctionRef<void(int64_t begin, int64_t end)> body);

}  // namespace farhand::internal

#endif  // FARHAND_BASE_PARALLEL_FOR_H_
