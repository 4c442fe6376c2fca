// Connections that break, and processes that die or freeze.

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <thread>
#include <vector>

#include "base/future.h"
#include "proto/protocol.h"
#include "tests/support/cluster.h"
#include "tools/embedded.h"

namespace farhand::internal {
namespace {

using testing::ElementsAre;

bool ComesToHoldNothing(const Session& session) {
  return Eventually([&] { return static_cast<bool>(HoldsNothing(session)); });
}

TEST(Restart, OldTensorsSaySoAndNewOnesWorkInTheSameSession) {
  Cluster cluster(2);
  const Device device = cluster.device(0);
  const Tensor survivor = cluster.Ones(kMiB, 1);
  for (const auto end : {&Cluster::Kill, &Cluster::Stop}) {
    const Tensor old = cluster.Ones(kMiB, 0) + survivor;  // With a mirror.
    ASSERT_OK(old.Wait(kPatience));
    (cluster.*end)(0);
    cluster.Restart(0);
    for (const Tensor& use :
         {old, Sum(old), old.To(cluster.device(1)), survivor + old}) {
      EXPECT_ERROR(use.Fetch(kPatience), Code::kUnavailable, cluster.address(0),
                   "restarted");
    }
    EXPECT_ERROR(old.Wait(kPatience), Code::kUnavailable, "restarted");

    // All of this is issued before the new link has been welcomed.
    cluster.Freeze(0);
    const Tensor fresh =
        cluster.session().Fill({1}, 2, DType::kFloat32, device);
    const Tensor sum = fresh + survivor;
    const Tensor back = Max(sum).To(cluster.device(1));
    cluster.Thaw(0);
    EXPECT_THAT(Values<float>(back), ElementsAre(3));
    EXPECT_EQ(Values<float>(sum).size(), kMiB / 4U);
    EXPECT_EQ(cluster.stats(0).bytes_from_peers, kMiB);
  }
}

TEST(Restart, ANewLinkWorksWhileItsFirstUserWaitsForAnotherWorker) {
  Cluster cluster(2);
  cluster.Stop(1);
  EXPECT_FALSE(cluster.stats(1).status.ok());
  EXPECT_FALSE(cluster.stats(1).status.ok());
  cluster.Restart(1);
  cluster.Freeze(0);
  Tensor chain = cluster.Ones(4, 0);
  for (int i = 1; i < kWindow.ops; ++i) chain = -chain;
  Completion waiting;
  const std::jthread mover([&] {
    const CancelScope notice([&] {
      waiting.Finish();
      return false;
    });
    EXPECT_THAT(Values<float>(chain.To(cluster.device(1))), ElementsAre(-1));
  });
  EXPECT_OK(waiting.Wait(Soon()));
  EXPECT_THAT(Values<float>(cluster.Ones(4, 1)), ElementsAre(1));
  cluster.Thaw(0);
}

TEST(Restart, AShorterLeaseIsKeptFromTheStart) {
  Cluster cluster(1, {"--lease=1h"});
  cluster.Stop(0);
  EXPECT_FALSE(cluster.stats(0).status.ok());
  cluster.Restart(0, {ShortLeaseFlag()});
  EXPECT_ERROR(cluster.Endless(0).Wait(1.5 * kShortLease),
               Code::kDeadlineExceeded);
}

TEST(Frozen, AnUploadCanBeGivenUpInTheMiddle) {
  const Cluster cluster = Cluster::Proxied(1, {"--lease=1h"});
  Proxy& path = cluster.from_clients(0);
  path.Allow(Proxy::kRequests, 2 * kMiB);
  int checks = 0;  // Time for the sockets' buffers to fill.
  const CancelScope scope(
      [&] { return path.bytes_passed() >= 2 * kMiB && ++checks > 5; });
  EXPECT_ERROR(
      cluster.session()
          .Upload(RandomBits(DType::kUInt8, {32 * kMiB}, 1), cluster.device(0))
          .status(),
      Code::kCancelled);
  path.Allow(Proxy::kRequests, -1);
}

TEST(Frozen, EveryKindOfWaitEndsWithTheLeaseAndTheWorkerCanComeBack) {
  const Cluster cluster(2, {ShortLeaseFlag()});
  const Session& session = cluster.session();
  {
    const Tensor ready = cluster.Ones(kMiB, 0);
    ASSERT_OK(ready.Wait(kPatience));
    cluster.Freeze(0);
    const Tensor pending = Sum(ready);
    const std::vector<std::function<absl::Status()>> waits = {
        [&] { return pending.Wait(); },
        [&] { return pending.Fetch().status(); },
        [&] { return ready.Fetch().status(); },
        [&] { return ready.To(cluster.device(1)).Wait(); },
        [&] { return cluster.Ones(kMiB, 1).To(cluster.device(0)).Wait(); },
        [&] { return session.Stats()[0].status; },
        [&] {
          return session
              .Upload(RandomBits(DType::kUInt8, {kMiB}, 1), cluster.device(0))
              .Wait();
        },
        [&] {  // Until the window is full.
          Tensor chain = pending;
          while (chain.status().ok()) chain = -chain;
          return chain.status();
        }};
    InThreads(static_cast<int>(waits.size()), [&](int i) {
      EXPECT_ERROR(waits[i](), Code::kUnavailable, cluster.address(0),
                   "lease expired");
    });
  }
  cluster.Thaw(0);
  EXPECT_TRUE(ComesToHoldNothing(session));
  EXPECT_THAT(Values<float>(cluster.Ones(4, 1) + cluster.Ones(4, 0)),
              ElementsAre(2));
}

TEST(Killed, OneOfThreeIsNamedAndTheOthersGoOn) {
  Cluster cluster(3);
  const Tensor lost = cluster.Ones(4, 1);
  const Tensor kept = lost.To(cluster.device(0));
  ASSERT_OK(kept.Wait(kPatience));
  cluster.Kill(1);
  for (const Tensor& use : {lost, kept + lost})
    EXPECT_ERROR(use.Fetch(), Code::kUnavailable, cluster.address(1),
                 "refused");
  EXPECT_ERROR(cluster.Ones(4, 1).Wait(), Code::kUnavailable,
               cluster.address(1));
  EXPECT_THAT(Values<float>(cluster.Ones(4, 2) + kept), ElementsAre(2));
  const std::vector<WorkerStats> stats = cluster.session().Stats();
  EXPECT_ERROR(stats[1].status, Code::kUnavailable, cluster.address(1));
  EXPECT_EQ(stats[0].bytes_in_use, 4);
}

TEST(Killed, ASourceInTheMiddleOfATransferFailsTheCopyAndFreesItsBuffer) {
  Cluster cluster({WorkerSpec(), {.proxied = true}});
  Proxy& path = cluster.from_peers(1);
  path.Allow(Proxy::kRequests, 3 * kMiB);
  const Tensor copy = cluster.Ones(8 * kMiB, 0).To(cluster.device(1));
  ASSERT_TRUE(Eventually([&] { return path.bytes_passed() >= 3 * kMiB; }));
  cluster.Kill(0);
  EXPECT_ERROR(copy.Wait(), Code::kUnavailable, "transfer from",
               cluster.address(0));
  EXPECT_EQ(cluster.stats(1).bytes_in_use, 0);
}

// What the next test kills.
TEST(Killed, DISABLED_Victim) {
  ASSERT_OK_AND_ASSIGN(const Session session,
                       Connect({std::getenv("VICTIM_WORKER")}));
  const Tensor held =
      session.Fill({kMiB}, 1, DType::kInt8, session.devices()[0]);
  const Tensor running = Sum(BroadcastTo(held, {int64_t{1} << 30, kMiB}));
  ASSERT_OK(held.Wait(kPatience));
  ASSERT_OK(session.Publish(
      "legacy", session.Fill({}, 5, DType::kInt16, session.devices()[0])));
  std::cout << "holding\n" << std::flush;
  EXPECT_OK(running.Wait(kPatience));
}

TEST(Killed, AClientsMemoryComesBackAndOtherSessionsKeepTheirs) {
  const Cluster cluster(1, {ShortLeaseFlag()});
  const Tensor mine = cluster.Ones(4, 0);
  ASSERT_OK_AND_ASSIGN(
      const auto victim,
      Subprocess::Start({"/usr/bin/env", "VICTIM_WORKER=" + cluster.address(0),
                         std::filesystem::read_symlink("/proc/self/exe"),
                         "--gtest_also_run_disabled_tests",
                         "--gtest_filter=*DISABLED_Victim"}));
  while (victim->ReadLine(Soon()).value() != "holding") {
  }
  EXPECT_GT(cluster.stats(0).bytes_in_use, kMiB);
  victim->Signal(SIGKILL);
  EXPECT_TRUE(
      Eventually([&] { return cluster.stats(0).bytes_in_use == 4 + 2; }));
  EXPECT_THAT(Values<int16_t>(*cluster.session().Lookup("legacy")),
              ElementsAre(5));
  EXPECT_THAT(Values<float>(mine), ElementsAre(1));
}

TEST(Lease, OutlastsAnIdleClientAndALongOp) {
  const Cluster cluster(1, {ShortLeaseFlag(), "--threads=1"});
  const Session idle = cluster.NewSession();
  const Tensor untouched = idle.Fill({}, 7, DType::kInt8, cluster.cpu(0));
  EXPECT_ERROR(cluster.Endless(0).Wait(3 * kShortLease),
               Code::kDeadlineExceeded);
  EXPECT_THAT(Values<int8_t>(untouched), ElementsAre(7));
}

TEST(Lease, AClientThatWasCutOffForLongerIsToldAndCanStartAfresh) {
  const Cluster cluster = Cluster::Proxied(1, {ShortLeaseFlag()});
  const Tensor old = cluster.Ones(4, 0);
  ASSERT_OK(old.Wait(kPatience));
  cluster.from_clients(0).Allow(Proxy::kRequests, 0);
  EXPECT_TRUE(ComesToHoldNothing(cluster.NewDirectSession()));
  cluster.from_clients(0).Allow(Proxy::kRequests, -1);
  EXPECT_ERROR(old.Fetch(), Code::kUnavailable, "lease expired");
  EXPECT_THAT(Values<float>(cluster.Ones(4, 0)), ElementsAre(1));
}

TEST(Resume, AppliesEachOpOnceWhereverTheCutFalls) {
  const Cluster cluster = Cluster::Proxied(1);
  Proxy& path = cluster.from_clients(0);
  const Tensor one = cluster.Ones(4, 0);
  Tensor count = one;
  int expected = 1;
  for (int64_t interval = 2000; interval < 2400; interval += 97) {
    path.CutEvery(interval);
    for (int i = 0; i < 20; ++i) {
      for (int j = 0; j < 10; ++j, ++expected) count = count + one;
      ASSERT_THAT(Values<float>(count), ElementsAre(expected));
    }
  }
  EXPECT_GT(path.cuts(), 10);
  EXPECT_EQ(cluster.stats(0).ops_executed, expected);
  EXPECT_EQ(cluster.stats(0).handles, 2);
}

TEST(Resume, RepliesThatWereLostComeAgain) {
  const Cluster cluster = Cluster::Proxied(1);
  const Session watcher = cluster.NewDirectSession();
  Proxy& path = cluster.from_clients(0);
  path.Allow(Proxy::kReplies, 0);
  const Tensor good = cluster.Ones(4, 0);
  const Tensor bad = Gather(good, Cast(good, DType::kInt8));
  EXPECT_ERROR(bad.Wait(kMoment), Code::kDeadlineExceeded);
  EXPECT_ERROR(good.Fetch(kMoment), Code::kDeadlineExceeded);
  ASSERT_TRUE(
      Eventually([&] { return watcher.Stats()[0].bytes_to_clients == 4; }));
  path.Cut();
  path.Allow(Proxy::kReplies, -1);
  EXPECT_ERROR(bad.Wait(kPatience), Code::kOutOfRange);
  EXPECT_THAT(Values<float>(good), ElementsAre(1));
}

TEST(Resume, TransfersGoOnFromWhereTheyWereCut) {
  const Cluster cluster = Cluster::Proxied(2);
  // No connection lasts for a whole tensor.
  const std::vector<Proxy*> paths = {&cluster.from_clients(0),
                                     &cluster.from_peers(1),
                                     &cluster.from_clients(1)};
  for (Proxy* const path : paths) path->CutEvery(5 * kMiB);
  const HostTensor host = RandomBits(DType::kUInt8, {18 * kMiB}, 1);
  EXPECT_TRUE(Same(cluster.session()
                       .Upload(host, cluster.device(0))
                       .To(cluster.device(1))
                       .Fetch(kPatience),
                   host));
  for (const Proxy* const path : paths) EXPECT_GT(path->cuts(), 1);
  EXPECT_TRUE(HoldsNothing(cluster.session()));
}

TEST(Resume, ATransferThatNeverGetsAnywhereEnds) {
  const Cluster cluster = Cluster::Proxied(1, {ShortLeaseFlag()});
  cluster.from_clients(0).CutEvery(500 * kKiB);  // Less than a chunk.
  EXPECT_ERROR(cluster.Ones(4 * kMiB, 0).Fetch(), Code::kUnavailable,
               cluster.address(0), "no progress");
}

TEST(Resume, ConnectionsThatGoSilentAreReplaced) {
  const Cluster cluster =
      Cluster::Proxied(2, {"--lease=" + absl::FormatDuration(2 * kShortLease)});
  const HostTensor host = RandomBits(DType::kUInt8, {kMiB}, 1);
  const Tensor old = cluster.Ones(4, 0);
  for (int round = 0; round < 2; ++round) {
    const Tensor uploaded = cluster.session().Upload(host, cluster.device(0));
    EXPECT_TRUE(Same(uploaded.To(cluster.device(1)).Fetch(), host));
    EXPECT_THAT(Values<float>(old.To(cluster.device(1))), ElementsAre(1));
    cluster.from_clients(0).Silence();
    cluster.from_peers(1).Silence();
  }
}

TEST(SlowLink, AThousandDependentOpsNeedNoReplyBeforeTheResult) {
  const Cluster cluster = Cluster::Proxied(1);
  const Session watcher = cluster.NewDirectSession();
  cluster.from_clients(0).SetDelay(absl::Milliseconds(20));
  cluster.from_clients(0).Allow(Proxy::kReplies, 0);
  Tensor x = cluster.Ones(4, 0);
  for (int i = 0; i < 1000; ++i) x = -x;
  EXPECT_ERROR(x.Fetch(kMoment), Code::kDeadlineExceeded);
  // So the whole of it takes one round trip.
  EXPECT_TRUE(
      Eventually([&] { return watcher.Stats()[0].bytes_to_clients == 4; }));
  cluster.from_clients(0).Allow(Proxy::kReplies, -1);
  EXPECT_THAT(Values<float>(x), ElementsAre(1));
}

int64_t Entries(const char* folder) {
  return std::ranges::distance(std::filesystem::directory_iterator(folder));
}

// gRPC's own threads come and go.
int64_t OwnThreads() {
  return std::ranges::count_if(
      std::filesystem::directory_iterator("/proc/self/task"),
      [](const auto& task) {
        std::string name;
        std::ifstream(task.path() / "comm") >> name;
        return name.starts_with("farhand-");
      });
}

const int kStops = kSanitized ? 10 : 100;

TEST(Shutdown, UnderLoadIsCleanEachTimeAndTheClientLeaksNothing) {
  Cluster cluster(2);
  const HostTensor host = RandomBits(DType::kFloat32, {64 * kKiB}, 1);
  int64_t descriptors = 0;
  for (int round = 0; round < kStops; ++round) {
    std::atomic<int> steps = 0;
    InThreads(2, [&](int thread) {
      if (thread == 0) {
        EXPECT_TRUE(Eventually([&] { return steps > round % 3; }));
        return cluster.Stop(0);
      }
      absl::Status status;
      for (; status.ok(); ++steps) {
        const Tensor x = cluster.session().Upload(host, cluster.device(0));
        status = (x + x.To(cluster.device(1))).Fetch(kPatience).status();
      }
      EXPECT_ERROR(status, Code::kUnavailable, cluster.address(0));
    });
    EXPECT_FALSE(cluster.stats(0).status.ok());
    cluster.Restart(0);
    if (round == 2) descriptors = Entries("/proc/self/fd");
  }
  EXPECT_TRUE(ComesToHoldNothing(cluster.session()));
  EXPECT_TRUE(
      Eventually([&] { return Entries("/proc/self/fd") <= descriptors + 4; }));
}

TEST(Shutdown, AnEmbeddedWorkerLeavesNoThreadOrDescriptor) {
  const auto start_and_stop = [] {
    const Session session = ConnectEmbedded().value();
    const Tensor x =
        session.Fill({kMiB}, 1, DType::kInt8, session.devices()[0]);
    const Tensor unfinished = Sum(BroadcastTo(x, {int64_t{1} << 30, kMiB}));
    EXPECT_OK(x.Wait(kPatience));
    session.Close();
  };
  start_and_stop();
  const int64_t descriptors = Entries("/proc/self/fd");
  for (int round = 0; round < kStops; ++round) start_and_stop();
  EXPECT_TRUE(Eventually([&] {
    return OwnThreads() == 0 && Entries("/proc/self/fd") <= descriptors;
  }));
}

}  // namespace
}  // namespace farhand::internal
