// Tensors between real workers.

#include <atomic>
#include <thread>
#include <vector>

#include "proto/protocol.h"
#include "tensor/dtype_kind.h"
#include "tests/cluster/large_transfer.h"
#include "tests/support/cluster.h"

namespace farhand::internal {
namespace {

using testing::ElementsAre;

// One size for each way that a tensor travels.
constexpr auto kSmallAndLarge = {4 * kKiB, 3 * kMiB};

TEST(Transfer, KeepsEveryBitOfEveryDTypeAndShape) {
  const Cluster cluster(2);
  for (const DType dtype : kAllDTypes) {
    const int64_t inline_limit = kMaxInlineBytes / ByteWidth(dtype);
    for (const Shape& shape :
         {Shape{}, Shape{0, 3}, Shape{2, 1, 3, 1, 5}, Shape{inline_limit},
          Shape{inline_limit + 1}, Shape{33, inline_limit}}) {
      const HostTensor host = RandomBits(dtype, shape, 1);
      const Tensor moved = cluster.session()
                               .Upload(host, cluster.device(0))
                               .To(cluster.device(1));
      EXPECT_TRUE(Same(moved.Fetch(kPatience), host));
      // As a view, which is packed for each hop.
      EXPECT_TRUE(Same(
          Transpose(Transpose(moved).To(cluster.device(0))).Fetch(kPatience),
          host));
    }
  }
  EXPECT_TRUE(HoldsNothing(cluster.session()));
}

TEST(Transfer, GoesFromWorkerToWorkerAndIsCounted) {
  const Cluster cluster(2);
  int64_t total = 0;
  for (const int64_t bytes : kSmallAndLarge) {
    ASSERT_OK(
        cluster.session()
            .Upload(RandomBits(DType::kUInt8, {bytes}, 1), cluster.device(0))
            .To(cluster.device(1))
            .Fetch(kPatience));
    total += bytes;
  }
  const auto paths = [](const WorkerStats& stats) {
    return std::vector{stats.bytes_from_clients, stats.bytes_to_peers,
                       stats.bytes_from_peers, stats.bytes_to_clients};
  };
  EXPECT_THAT(paths(cluster.stats(0)), ElementsAre(total, total, 0, 0));
  EXPECT_THAT(paths(cluster.stats(1)), ElementsAre(0, 0, total, total));
}

TEST(Transfer, AMirrorIsMadeOnceAndGoesWithItsTensor) {
  const Cluster cluster(2);
  const Tensor here = cluster.Ones(400, 1);
  Tensor there = cluster.Ones(400, 0);
  InThreads(4, [&](int) {
    for (int i = 0; i < 10; ++i)
      EXPECT_EQ((here + there).device(), cluster.device(1));
  });
  EXPECT_EQ(cluster.stats(1).bytes_from_peers, 400);
  EXPECT_EQ(cluster.stats(1).handles, 2);

  const Tensor moved = there.To(cluster.device(1));
  EXPECT_EQ((Sum(here) + there).device(),
            cluster.device(0));  // A 0-d input does not decide.
  there = Tensor();
  EXPECT_EQ(cluster.stats(0).handles, 0);
  EXPECT_EQ(cluster.stats(1).handles, 2);
  EXPECT_THAT(Values<float>(Sum(moved)), ElementsAre(100));
}

TEST(Transfer, AFailedMirrorIsForgottenSoARetryWorks) {
  const Cluster cluster(2, {"--memory_limit=8MiB"});
  const Tensor there = cluster.Ones(3 * kMiB, 0);
  Tensor hog = cluster.Ones(6 * kMiB, 1);
  const auto sum_on_1 = [&] {
    return cluster.session()
        .Call("sum", {there}, {}, cluster.device(1))
        ->front();
  };
  EXPECT_ERROR(sum_on_1().Fetch(kPatience), Code::kResourceExhausted,
               "transfer to " + cluster.device(1).name());
  hog = Tensor();
  EXPECT_THAT(Values<float>(sum_on_1()), ElementsAre(3 * kMiB / 4));
}

TEST(Transfer, AnOpWhoseMirrorIsReplacedWhileItWaitsGetsTheMirrorsError) {
  const Cluster cluster({WorkerSpec(), {{"--memory_limit=1MiB"}}});
  cluster.Freeze(0);
  const Tensor there = cluster.Ones(2 * kMiB, 0);
  const auto sum_on_1 = [&] {
    return cluster.session()
        .Call("sum", {there}, {}, cluster.device(1))
        ->front();
  };
  std::vector<Tensor> sums;
  bool waited = false;
  // This runs in the middle of the first call that finds the window full.
  const CancelScope meanwhile([&] {
    if (std::exchange(waited, true)) return false;
    cluster.Thaw(0);
    EXPECT_ERROR(sums[0].Wait(kPatience), Code::kResourceExhausted);
    EXPECT_ERROR(sum_on_1().Wait(kPatience), Code::kResourceExhausted);
    return false;
  });
  while (!waited) sums.push_back(sum_on_1());
  EXPECT_ERROR(sums.back().Wait(kPatience), Code::kResourceExhausted,
               "out of memory");
}

TEST(Transfer, AFailureNamesTheTransferAtTheEndOfAChainAndSparesTheRest) {
  const Cluster cluster({WorkerSpec(), {{"--memory_limit=1KiB"}}});
  for (const int64_t bytes : kSmallAndLarge) {
    const Tensor source = cluster.Ones(bytes, 0);
    const Tensor last = Sum(Exp(source.To(cluster.device(1)) + 1));
    EXPECT_ERROR(last.Fetch(kPatience), Code::kResourceExhausted,
                 "transfer to " + cluster.device(1).name(), cluster.address(1));
    EXPECT_THAT(Values<float>(Max(source + cluster.Ones(4, 1))),
                ElementsAre(2));
  }
  EXPECT_TRUE(HoldsNothing(cluster.session()));
}

TEST(Transfer, CarriesTheRootCauseAcrossWorkers) {
  const Cluster cluster(3);
  for (const int64_t bytes : kSmallAndLarge) {
    const Tensor bad =
        Gather(cluster.Ones(4, 0),
               cluster.session().Fill({bytes / 4}, 9, DType::kInt64,
                                      cluster.device(0)));
    EXPECT_ERROR(
        (bad.To(cluster.device(1)) + 1).To(cluster.device(2)).Wait(kPatience),
        Code::kOutOfRange, "gather on " + cluster.device(0).name(),
        cluster.address(0));
  }
  EXPECT_TRUE(HoldsNothing(cluster.session()));
}

TEST(Transfer, APushMayComeBeforeItsReceive) {
  const Cluster cluster(2);
  for (const int64_t bytes : kSmallAndLarge) {
    // With two batches unacknowledged, the receives stay in the client.
    cluster.Freeze(1);
    std::vector<Tensor> copies(20);
    for (Tensor& copy : copies)
      copy = cluster.Ones(bytes, 0).To(cluster.device(1));
    ASSERT_OK(cluster.Ones(4, 0).Wait(kPatience));
    cluster.Thaw(1);
    EXPECT_THAT(Values<float>(Sum(Concat(copies))),
                ElementsAre(20 * bytes / 4));
  }
}

TEST(Transfer, WaitsEndOnTimeAndLeaveTheTensorUsable) {
  const Cluster cluster(2);
  for (const int64_t bytes : kSmallAndLarge) {
    const Tensor ready = cluster.Ones(bytes, 0);
    ASSERT_OK(ready.Wait(kPatience));
    cluster.Freeze(0);
    const Tensor pending = ready.To(cluster.device(1));
    EXPECT_ERROR(pending.Wait(kMoment), Code::kDeadlineExceeded,
                 cluster.address(1));
    EXPECT_ERROR(pending.Fetch(kMoment), Code::kDeadlineExceeded);
    EXPECT_ERROR(ready.Fetch(kMoment), Code::kDeadlineExceeded,
                 cluster.address(0));
    EXPECT_ERROR(cluster.session().Stats(kMoment)[0].status,
                 Code::kDeadlineExceeded);
    const Tensor late = cluster.session().Upload(
        RandomBits(DType::kUInt8, {kMiB}, 1), cluster.device(0), kMoment);
    cluster.Thaw(0);
    EXPECT_ERROR(late.Wait(kPatience), Code::kDeadlineExceeded, "upload to");
    EXPECT_TRUE(Same(pending.Fetch(kPatience), *ready.Fetch(kPatience)));
  }
  EXPECT_TRUE(HoldsNothing(cluster.session()));
}

TEST(Transfer, LosingEitherEndFailsTheCopyAndFreesTheOther) {
  Cluster cluster(2);
  cluster.Freeze(0);
  std::vector<Tensor> copies;
  for (const int64_t bytes : kSmallAndLarge) {
    copies.push_back(cluster.Ones(bytes, 0).To(cluster.device(1)));
    copies.push_back(cluster.Ones(bytes, 1).To(cluster.device(0)));
  }
  cluster.Kill(0);
  for (const Tensor& copy : copies)
    EXPECT_ERROR(copy.Fetch(kPatience), Code::kUnavailable, cluster.address(0));
  EXPECT_ERROR(cluster.stats(0).status, Code::kUnavailable, cluster.address(0));
  EXPECT_OK(cluster.stats(1).status);
  EXPECT_EQ(cluster.stats(1).bytes_in_use, 0);
  EXPECT_THAT(Values<float>(cluster.Ones(4, 1)), ElementsAre(1));
}

TEST(Transfer, ALargeTensorKeepsItsBitsWhileSmallOpsGoOn) {
  MoveLargeTensor(kSanitized ? 48 * kMiB : 256 * kMiB);
}

TEST(Transfer, AThousandCrossBetweenWorkersWithOneThreadEach) {
  const Cluster cluster(2, {"--threads=1", "--completion_queues=1"});
  std::vector<Tensor> copies;
  for (int i = 0; i < 1000; ++i) {
    const Tensor source = cluster.session().Fill(
        {i % 4 < 2 ? 16 : 20'000}, i, DType::kInt32, cluster.device(i % 2));
    copies.push_back(source.To(cluster.device(1 - i % 2)));
  }
  for (int i = 0; i < 1000; ++i)
    ASSERT_THAT(Values<int32_t>(Min(copies[i])), ElementsAre(i));
}

TEST(Transfer, OppositeMovesFinishThoughBothWindowsAreFull) {
  const Cluster cluster(2);
  const std::vector<Tensor> sources = {cluster.Ones(4, 0), cluster.Ones(4, 1)};
  ASSERT_OK(sources[0].Wait(kPatience));
  ASSERT_OK(sources[1].Wait(kPatience));
  cluster.Freeze(0);
  cluster.Freeze(1);
  std::atomic<int64_t> issued = 0;
  InThreads(3, [&](int thread) {
    if (thread == 2) {
      // Each move takes one op from each window.
      EXPECT_TRUE(Eventually([&] { return issued > kWindow.ops - 4; }));
      cluster.Thaw(0);
      return cluster.Thaw(1);
    }
    const Device other = cluster.device(1 - thread);
    // All are kept, or they would be cancelled.
    std::vector<Tensor> copies(kWindow.ops);
    for (Tensor& copy : copies) {
      copy = sources[thread].To(other);
      ++issued;
    }
    EXPECT_THAT(Values<float>(Min(Concat(copies))), ElementsAre(1));
  });
  EXPECT_EQ(cluster.stats(0).bytes_from_peers, 4 * kWindow.ops);
  EXPECT_EQ(cluster.stats(1).bytes_from_peers, 4 * kWindow.ops);
}

TEST(Transfer, GoesOnAfterItsStreamHasFallenIdle) {
  const Cluster cluster(2, {ShortLeaseFlag()});
  for (int ticks = 3; ticks <= 6; ++ticks) {
    EXPECT_THAT(Values<float>(cluster.Ones(4, 0).To(cluster.device(1))),
                testing::ElementsAre(1));
    absl::SleepFor(kShortLease * ticks / kTicksInLease);
  }
  EXPECT_EQ(cluster.stats(1).bytes_from_peers, 16);
}

}  // namespace
}  // namespace farhand::internal
