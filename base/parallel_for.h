#ifndef FARHAND_BASE_PARALLEL_FOR_H_
#define FARHAND_BASE_PARALLEL_FOR_H_

#include <atomic>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "base/thread_pool.h"

namespace farhand::internal {

// Who runs a loop: the calling thread, and the idle threads of `helpers`.
struct Team {
  int size() const { return helpers != nullptr ? helpers->size() : 1; }
  Team WithoutHelpers() const { return {nullptr, cancelled}; }
  bool IsCancelled() const {
    return cancelled != nullptr && cancelled->load(std::memory_order_relaxed);
  }

  ThreadPool* helpers = nullptr;
  const std::atomic<bool>* cancelled = nullptr;
};

// Calls body(begin, end) for each run of `grain` numbers from 0 up to `count`,
// and returns when all calls have. This thread works through the runs itself,
// so it never waits behind other work, and they are the same whoever takes
// them. Once the team is cancelled, the remaining runs are skipped. If a call
// throws, as on a failed allocation, this throws the same.
void ParallelFor(Team team, int64_t count, int64_t grain,
                 absl::FunctionRef<void(int64_t begin, int64_t end)> body);

}  // namespace farhand::internal

#endif  // FARHAND_BASE_PARALLEL_FOR_H_
