#include "base/future.h"

#include <thread>
#include <vector>

#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

TEST(Future, KeepsItsFirstResult) {
  Future<int> future;
  EXPECT_TRUE(future.Resolve(1));
  EXPECT_FALSE(future.Resolve(absl::InternalError("late")));
  EXPECT_EQ(*future.result(), 1);
}

TEST(Future, RunsContinuationsInOrderAndLateOnesAtOnce) {
  Future<int> future;
  std::vector<int> order;
  future.OnResolved([&] { order.push_back(1); });
  future.OnResolved([&] { order.push_back(2); });
  EXPECT_TRUE(order.empty());
  future.Resolve(0);
  future.OnResolved([&] { order.push_back(3); });
  EXPECT_THAT(order, testing::ElementsAre(1, 2, 3));
}

TEST(Future, IsStillPendingAfterADeadline) {
  Future<int> future;
  EXPECT_ERROR(future.Wait(absl::Now() + kMoment), Code::kDeadlineExceeded);
  EXPECT_TRUE(future.Resolve(7));
  EXPECT_OK(future.Wait());
}

TEST(ThreadRulesDeathTest, WaitingUnderALockAbortsEvenIfItWouldNotBlock) {
  Mutex mu;
  Completion done;
  done.Finish();
  EXPECT_DEATH(
      {
        ReaderMutexLock lock(mu);
        done.Wait().IgnoreError();
      },
      "waiting while holding a mutex");
}

TEST(ThreadRulesDeathTest, SleepingOnOneMutexWhileHoldingAnotherAborts) {
  Mutex outer;
  Mutex inner;
  CondVar never;
  EXPECT_DEATH(
      {
        MutexLock outer_lock(outer);
        MutexLock inner_lock(inner);
        never.Wait(inner, absl::Now());
      },
      "waiting while holding a mutex");
}

TEST(ThreadRulesDeathTest, CallingBackUnderALockAborts) {
  Mutex mu;
  Completion done;
  done.OnResolved([] {});
  EXPECT_DEATH(
      {
        MutexLock lock(mu);
        done.Finish();
      },
      "running continuations while holding a mutex");
}

}  // namespace
}  // namespace farhand::internal
