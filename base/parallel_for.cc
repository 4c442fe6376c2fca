#include "base/parallel_for.h"

#include <algorithm>
#include <atomic>
#include <memory>

#include "base/future.h"

namespace farhand::internal {
namespace {

// A helper may come to it after the caller has returned, and then finds no run
// left and does not touch `body`.
struct SharedLoop {
  void Work() {
    for (int64_t begin = next.fetch_add(grain); begin < count;
         begin = next.fetch_add(grain)) {
      const int64_t end = std::min(begin + grain, count);
      body(begin, end);
      if (finished.fetch_add(end - begin) + end - begin == count) done.Finish();
    }
  }

  const int64_t count;
  const int64_t grain;
  const absl::FunctionRef<void(int64_t, int64_t)> body;
  std::atomic<int64_t> next = 0;
  std::atomic<int64_t> finished = 0;
  Completion done;
};

}  // namespace

void ParallelFor(ThreadPool* helpers, int64_t count, int64_t grain,
                 absl::FunctionRef<void(int64_t, int64_t)> body) {
  if (helpers == nullptr || count <= grain) {
    for (int64_t begin = 0; begin < count; begin += grain)
      body(begin, std::min(begin + grain, count));
    return;
  }
  const auto loop = std::make_shared<SharedLoop>(count, grain, body);
  const int64_t wanted =
      std::min<int64_t>((count - 1) / grain, helpers->size() - 1);
  for (int64_t i = 0; i < wanted; ++i)
    helpers->Schedule([loop] { loop->Work(); });
  loop->Work();

  loop->done.Wait().IgnoreError();
}

}  // namespace farhand::internal
