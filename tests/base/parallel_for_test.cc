#include "base/parallel_for.h"

#include <vector>

#include "base/future.h"
#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

TEST(ParallelFor, CoversEachNumberOnceEvenIfNoHelperIsFree) {
  Completion unblock;
  ThreadPool pool("test", 3, ThreadPool::Load::kKernels);
  for (const bool blocked : {false, true}) {
    for (int i = 0; blocked && i < pool.size(); ++i)
      pool.Schedule([&] { EXPECT_OK(unblock.Wait(Soon())); });
    for (const int count : {0, 1, 7, 8, 1000}) {
      std::vector<int> visits(count);
      ParallelFor({&pool}, count, 7, [&](int64_t begin, int64_t end) {
        EXPECT_EQ(begin % 7, 0);
        for (; begin < end; ++begin) ++visits[begin];
      });
      EXPECT_THAT(visits, testing::Each(1));
    }
  }
  unblock.Finish();
}

TEST(ParallelFor, RunsOnSeveralThreadsAtOnce) {
  ThreadPool pool("test", 2);
  std::array<Completion, 2> started;
  ParallelFor({&pool}, 2, 1, [&](int64_t i, int64_t /*end*/) {
    started[i].Finish();
    EXPECT_OK(started[1 - i].Wait(Soon()));
  });
}

}  // namespace
}  // namespace farhand::internal
