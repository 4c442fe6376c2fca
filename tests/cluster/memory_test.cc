// Limits, back-pressure and leaks, with real workers.

#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "proto/protocol.h"
#include "tests/support/cluster.h"

namespace farhand::internal {
namespace {

using testing::ElementsAre;

const int kManyOps = kSanitized || OnFakeGpu() ? 50'000 : 1'000'000;

// Sees that this process and a worker do not grow with the work.
class ResidentGrowth {
 public:
  explicit ResidentGrowth(pid_t worker) : worker_(worker) {}

  // A million leaked handles would be hundreds of megabytes.
  void ExpectBounded() const {
    if (kSanitized) return;
    EXPECT_LT(ResidentBytes(getpid()) - client_before_, 32 * kMiB);
    EXPECT_LT(ResidentBytes(worker_) - worker_before_, 32 * kMiB);
  }

 private:
  const pid_t worker_;
  const int64_t client_before_ = ResidentBytes(getpid());
  const int64_t worker_before_ = ResidentBytes(worker_);
};

TEST(Memory, ASlowWorkerHoldsTheClientBack) {
  const Cluster cluster(2);
  const ResidentGrowth growth(cluster.pid(1));
  // Worker 1 reads all that it is sent, but can run none of it.
  cluster.Freeze(0);
  const Tensor one = cluster.Ones(64, 0).To(cluster.device(1));
  std::atomic<int64_t> issued = 0;
  const std::jthread client([&] {
    Tensor sum = one;
    for (; issued < kManyOps; ++issued) sum = sum + one;
    EXPECT_THAT(Values<float>(Min(sum)), ElementsAre(kManyOps + 1));
    growth.ExpectBounded();
  });
  EXPECT_TRUE(Eventually([&] { return issued >= kWindow.ops - 1; }));
  EXPECT_ERROR(one.Wait(kMoment), Code::kDeadlineExceeded);
  EXPECT_EQ(issued, kWindow.ops - 1);
  cluster.Thaw(0);
}

TEST(Memory, SmallUploadsAreHeldBackByTheirBytes) {
  const Cluster cluster(1);
  cluster.Freeze(0);
  const HostTensor host = RandomBits(DType::kUInt8, {64 * kKiB}, 1);
  const auto upload = [&] {
    return cluster.session().Upload(host, cluster.device(0), kMoment).status();
  };
  for (int i = 0; i < kWindow.bytes / (64 * kKiB); ++i) ASSERT_OK(upload());
  EXPECT_ERROR(upload(), Code::kDeadlineExceeded, "waiting for earlier work");
  cluster.Thaw(0);
  EXPECT_TRUE(HoldsNothing(cluster.session()));
}

TEST(Memory, RebindingAVariableLeavesNothingBehind) {
  const Cluster cluster(1);
  const Tensor one = cluster.Ones(1024, 0);
  Tensor variable = one + one;
  const WorkerStats before = cluster.stats(0);
  const ResidentGrowth growth(cluster.pid(0));
  for (int i = 0; i < kManyOps; ++i) variable = variable + one;
  const WorkerStats after = cluster.stats(0);
  EXPECT_EQ(after.ops_executed - before.ops_executed, kManyOps);
  EXPECT_EQ(after.handles, before.handles);
  EXPECT_EQ(after.bytes_in_use, before.bytes_in_use);
  growth.ExpectBounded();
}

TEST(Memory, TooMuchIsAnErrorWithTheSizesAndSparesOtherTensors) {
  const Cluster cluster(1, {"--memory_limit=1GiB"});
  const Tensor intact = cluster.Ones(kMiB, 0);
  EXPECT_ERROR(Sum(cluster.Ones(2048 * kMiB, 0)).Fetch(kPatience),
               Code::kResourceExhausted, "fill on " + cluster.device(0).name(),
               cluster.address(0), "needs 2.0 GiB, 1.0 MiB of 1.0 GiB in use",
               "--memory_limit");
  EXPECT_ERROR(BroadcastTo(intact, {2048, kMiB / 4}).Fetch(kPatience),
               Code::kResourceExhausted, "needs 2.0 GiB");
  EXPECT_THAT(Values<float>(Sum(intact)), ElementsAre(kMiB / 4));
}

TEST(Memory, WhatFitsStepByStepFitsPipelined) {
  // Each step needs three of these at once, and there is room for four.
  constexpr int64_t kBytes = 4 * kMiB;
  const Cluster cluster(2, {"--memory_limit=16MiB"});
  cluster.Freeze(0);
  Tensor sum = cluster.Ones(kBytes, 0).To(cluster.device(1));
  for (int i = 0; i < 50; ++i) sum = sum + cluster.Ones(kBytes, 1);
  EXPECT_ERROR(sum.Wait(kMoment), Code::kDeadlineExceeded);
  cluster.Thaw(0);
  EXPECT_THAT(Values<float>(Min(sum)), ElementsAre(51));
}

TEST(Memory, AProgramThatFillsTheLimitExactlyNeverFails) {
  const Cluster cluster(2, {"--memory_limit=2MiB"});
  Tensor x = cluster.Ones(kMiB, 0);
  for (int i = 0; i < 100; ++i) {
    x = Reshape(x, {-1, 2});
    x = -x;
    x = x.To(cluster.device((i + 1) % 2));
  }
  EXPECT_THAT(Values<float>(Min(x)), ElementsAre(1));
}

TEST(Memory, AKernelsScratchIsReservedInItsTurnToo) {
  // The sort's scratch fits only if the fill after it has not taken its place.
  const Cluster cluster(1, {"--memory_limit=17MiB"});
  const Device cpu = *cluster.session().FindDevice("/cpu:0");
  // Only lines that are not contiguous need any: here 3 MiB.
  const Tensor sorted =
      Sort(cluster.session().Fill({3 * kMiB, 2}, 1, DType::kInt8, cpu), 0);
  const Tensor later = cluster.session().Fill({4 * kMiB}, 1, DType::kInt8, cpu);
  EXPECT_OK(sorted.Wait(kPatience));
  EXPECT_OK(later.Wait(kPatience));
}

TEST(Sessions, EightAtOnceAllProgressBesideAGreedyOneAndSeeOnlyTheirOwn) {
  const Cluster cluster(1, {"--threads=1", "--stream_pools=0"});
  const Session greedy = cluster.NewSession();
  std::atomic<int> done = 0;
  InThreads(8, [&](int client) {
    if (client == 0) {
      // It keeps its window full of tiny and large ops until the others are
      // done.
      const Tensor matrix =
          greedy.Fill({128, 128}, 1, DType::kInt64, greedy.devices()[0]);
      for (Tensor power = matrix; power.status().ok();)
        power = Transpose(MatMul(power, matrix));
      return;
    }
    // Every session mints the same ids.
    const Session session = cluster.NewSession();
    const Tensor mine =
        session.Fill({50'000}, client, DType::kInt32, session.devices()[0]);
    for (int i = 0; i < 10; ++i)
      EXPECT_THAT(Values<int32_t>(Max(mine + i)), ElementsAre(client + i));
    if (++done == 7) greedy.Close();
  });
  EXPECT_TRUE(Eventually(
      [&] { return static_cast<bool>(HoldsNothing(cluster.session())); }));
}

}  // namespace
}  // namespace farhand::internal
