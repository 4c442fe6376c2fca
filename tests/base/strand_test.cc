#include "base/strand.h"

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "base/future.h"
#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

TEST(ThreadPool, LosesNoWorkAtOrAfterShutdown) {
  ThreadPool pool("test", 1);
  int runs = 0;
  pool.Schedule([&] { pool.Schedule([&] { ++runs; }); });
  pool.Shutdown();
  EXPECT_EQ(runs, 1);
  pool.Schedule([&] { ++runs; });
  EXPECT_EQ(runs, 2);
}

TEST(Strand, RunsOnTheCallerWhenIdleAndNeverNests) {
  const auto pool = std::make_shared<ThreadPool>("test", 1);
  const auto strand = std::make_shared<Strand>(pool);
  std::string order;
  strand->Dispatch([&, caller = std::this_thread::get_id()] {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    strand->Dispatch([&] { order += "inner "; });
    order += "outer ";
  });
  pool->Shutdown();
  EXPECT_EQ(order, "outer inner ");
}

TEST(Strand, KeepsEachThreadsOrderWithNoLock) {
  const auto pool = std::make_shared<ThreadPool>("test", 3);
  const auto strand = std::make_shared<Strand>(pool);
  std::vector<int> next(4);
  int total = 0;
  InThreads(4, [&](int thread) {
    for (int i = 0; i < 2000; ++i) {
      strand->Dispatch([&, thread, i] {
        EXPECT_EQ(next[thread]++, i);
        ++total;
      });
    }
  });
  pool->Shutdown();
  EXPECT_EQ(total, 8000);
}

TEST(Strand, TakesTurnsWithOthersOnItsPool) {
  const auto pool = std::make_shared<ThreadPool>("test", 1);
  Completion all_posted;
  pool->Schedule([&] { all_posted.Wait().IgnoreError(); });
  std::string order;
  for (const char name : {'a', 'b'}) {
    const auto strand = std::make_shared<Strand>(pool);
    for (int i = 0; i < 3; ++i) strand->Post([&order, name] { order += name; });
  }
  all_posted.Finish();
  pool->Shutdown();
  EXPECT_EQ(order, "ababab");
}

}  // namespace
}  // namespace farhand::internal
