// Waits that are given up, and work that nobody wants any more.

#include <functional>
#include <vector>

#include "proto/protocol.h"
#include "tests/support/cluster.h"

namespace farhand::internal {
namespace {

using testing::ElementsAre;

TEST(Cancel, AScopeEndsEveryKindOfWaitAndSparesTheSession) {
  const Cluster cluster(1);
  const Session& session = cluster.session();
  const Tensor large = cluster.Ones(kMiB, 0);
  ASSERT_OK(large.Wait(kPatience));
  cluster.Freeze(0);
  const Tensor small = cluster.Ones(4, 0);
  {
    const CancelScope scope([] { return true; });
    const auto upload = [&](int64_t bytes) {
      return session.Upload(RandomBits(DType::kUInt8, {bytes}, 1),
                            cluster.device(0));
    };
    EXPECT_ERROR(small.Wait(), Code::kCancelled);
    EXPECT_ERROR(small.Fetch(), Code::kCancelled);
    EXPECT_ERROR(large.Fetch(), Code::kCancelled);
    EXPECT_ERROR(session.Stats()[0].status, Code::kCancelled);
    EXPECT_ERROR(upload(17 * kMiB).status(), Code::kCancelled, "upload to");
    EXPECT_ERROR(Connect({cluster.address(0)}, {.timeout = kPatience}),
                 Code::kCancelled);
    absl::Status window;
    while (window.ok()) window = upload(kMaxInlineBytes).status();
    EXPECT_ERROR(window, Code::kCancelled, "waiting for earlier work");

    const CancelScope shield(nullptr);
    EXPECT_ERROR(small.Wait(kMoment), Code::kDeadlineExceeded);
  }
  cluster.Thaw(0);
  EXPECT_THAT(Values<float>(Max(large + small)), ElementsAre(2));
}

TEST(Cancel, PollingWithATimeoutAsksOnlyOnce) {
  const Cluster cluster(2);
  cluster.Freeze(0);
  const Tensor pending = cluster.Ones(kMaxInlineBytes, 0).To(cluster.device(1));
  for (int i = 0; i < 100; ++i)
    EXPECT_ERROR(pending.Fetch(absl::ZeroDuration()), Code::kDeadlineExceeded);
  cluster.Thaw(0);
  EXPECT_EQ(cluster.stats(1).bytes_to_clients, kMaxInlineBytes);
}

TEST(Cancel, ReleasingAResultStopsTheWorkBehindItOnEveryWorker) {
  const Cluster cluster(2);
  {
    const Tensor last =
        (BroadcastTo(cluster.Endless(0), {kMiB}) + 1).To(cluster.device(1)) * 2;
    EXPECT_ERROR(last.Fetch(kMoment), Code::kDeadlineExceeded);
    EXPECT_ERROR(Max(last).Fetch(kMoment), Code::kDeadlineExceeded);
  }
  EXPECT_TRUE(HoldsNothing(cluster.session()));
}

TEST(Cancel, EachKernelThatCanRunForLongStopsEarly) {
  const Cluster cluster(1);
  const auto wide = [&](const Shape& shape, DType dtype = DType::kFloat32) {
    return BroadcastTo(cluster.session().Fill({}, 1, dtype, cluster.cpu(0)),
                       shape);
  };
  constexpr int64_t kHuge = int64_t{1} << 45;
  const Tensor pair =
      cluster.session().Fill({2}, 1, DType::kFloat32, cluster.cpu(0));
  for (const auto& start : std::vector<std::function<Tensor()>>{
           [&] { return ArgMax(wide({kHuge})); },
           [&] { return Sum(BroadcastTo(pair, {kHuge, 2})); },
           [&] { return Max(BroadcastTo(pair, {kHuge, 2}), {0}); },
           [&] { return MatMul(wide({2, kHuge}), wide({kHuge, 2})); }}) {
    EXPECT_ERROR(start().Wait(kMoment), Code::kDeadlineExceeded);
    ASSERT_EQ(cluster.stats(0).handles, 1);
  }
}

TEST(Cancel, WhatAWantedResultNeedsStillRuns) {
  const Cluster cluster(2);
  cluster.Freeze(0);
  Tensor kept;
  {
    const Tensor shared = -cluster.Ones(4, 0).To(cluster.device(1));
    Tensor dropped = shared;
    for (int i = 0; i < 1000; ++i) dropped = -dropped;
    kept = shared + shared;
  }
  ASSERT_OK(cluster.session()
                .Fill({}, 0, DType::kBool, cluster.cpu(1))
                .Wait(kPatience));
  cluster.Thaw(0);
  EXPECT_THAT(Values<float>(kept), ElementsAre(-2));
  EXPECT_EQ(cluster.stats(1).ops_executed, 3);
}

TEST(Cancel, ClosingASessionStopsItsRunningOp) {
  const Cluster cluster(1);
  const Session watcher = cluster.NewSession();
  const Tensor endless = cluster.Endless(0);
  EXPECT_ERROR(endless.Wait(kMoment), Code::kDeadlineExceeded);
  cluster.session().Close();
  EXPECT_TRUE(
      Eventually([&] { return static_cast<bool>(HoldsNothing(watcher)); }));
}

}  // namespace
}  // namespace farhand::internal
