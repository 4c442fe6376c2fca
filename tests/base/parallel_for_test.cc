#include "base/parallel_for.h"

#include <atomic>
#include <mutex>
#include <new>
#include <thread>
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

TEST(ParallelFor, SkipsTheRestOnceCancelled) {
  std::atomic<bool> cancelled = false;
  int runs = 0;
  ParallelFor({nullptr, &cancelled}, 100, 1,
              [&](int64_t, int64_t) { cancelled = ++runs == 3; });
  EXPECT_EQ(runs, 3);
}

TEST(ParallelFor, PassesOnARefusedAllocationFromAnyThread) {
  ThreadPool pool("test", 2);
  for (const int64_t refused : {0, 1}) {
    std::array<Completion, 2> started;
    EXPECT_THROW(ParallelFor({&pool}, 2, 1,
                             [&](int64_t i, int64_t /*end*/) {
                               started[i].Finish();
                               EXPECT_OK(started[1 - i].Wait(Soon()));
                               if (i == refused) throw std::bad_alloc();
                             }),
                 std::bad_alloc);
  }
}

TEST(ParallelFor, HelpersGiveWayToQueuedClosures) {
  Completion unblock;
  ThreadPool pool("test", 2);  // Of a kind that starts no spare thread.
  pool.Schedule([&] { EXPECT_OK(unblock.Wait(absl::InfiniteFuture())); });
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> other_ran = false;
  std::once_flag once;
  ParallelFor({&pool, &other_ran}, int64_t{1} << 50, 1, [&](int64_t, int64_t) {
    if (std::this_thread::get_id() != caller)
      std::call_once(once, [&] { pool.Schedule([&] { other_ran = true; }); });
  });
  EXPECT_TRUE(other_ran);
  unblock.Finish();
}

TEST(ThreadPool, AKernelBehindEndlessOnesGetsASpareThread) {
  Completion unblock;
  Completion ran;
  ThreadPool pool("test", 2, ThreadPool::Load::kKernels);
  for (int i = 0; i < 5; ++i)
    pool.Schedule([&] { EXPECT_OK(unblock.Wait(absl::InfiniteFuture())); });
  pool.Schedule([&] { ran.Finish(); });
  EXPECT_OK(ran.Wait(Soon()));
  unblock.Finish();
}

}  // namespace
}  // namespace farhand::internal
