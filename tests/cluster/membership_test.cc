// Which workers a session has, and whether the two sides understand each other.

#include <algorithm>
#include <atomic>
#include <fstream>
#include <functional>
#include <memory>

#include "base/version.h"
#include "client/core/session_core.h"
#include "tests/support/cluster.h"
#include "tools/embedded.h"
#include "worker/worker.h"

namespace farhand::internal {
namespace {

using testing::ElementsAre;

TEST(Membership, WorkersComeAndGoWhileTheSessionComputes) {
  const Cluster cluster(1);
  const Cluster spare(1);
  const Session& session = cluster.session();
  const Tensor home = cluster.Ones(kMiB, 0);
  std::atomic<bool> done = false;
  InThreads(2, [&](int thread) {
    while (thread == 1 && !done)
      EXPECT_THAT(Values<float>(Max(home + 1)), ElementsAre(2));
    for (int task = 1; thread == 0 && task <= 3; done = ++task > 3) {
      const Device added = session.AddWorker(spare.address(0)).value().front();
      EXPECT_EQ(added, cluster.device(task));
      EXPECT_EQ(session.Stats().size(), 2U);
      const Tensor there = home.To(added) * 3;
      const Tensor on_its_way = there.To(cluster.device(0));
      EXPECT_OK(session.RemoveWorker(added));

      EXPECT_THAT(Values<float>(Max(on_its_way)), ElementsAre(3));
      for (const Tensor& use : {there, there + 1, there + home, home + there})
        EXPECT_ERROR(use.Wait(), Code::kFailedPrecondition, spare.address(0),
                     "removed");
      EXPECT_ERROR(home.To(added).Wait(), Code::kInvalidArgument,
                   "not a device");
      EXPECT_EQ(session.devices(), cluster.NewSession().devices());
      EXPECT_TRUE(HoldsNothing(spare.session()));
    }
  });
}

TEST(Membership, ARefusedChangeLeavesTheSessionAsItWas) {
  const Cluster cluster(1);
  const Session& session = cluster.session();
  const ReservedPort nowhere;
  EXPECT_ERROR(session.AddWorker("a:b"), Code::kInvalidArgument, "\"a:b\"");
  EXPECT_ERROR(session.AddWorker(cluster.address(0), {.job = "no job"}),
               Code::kInvalidArgument, "\"no job\"");
  EXPECT_ERROR(
      session.AddWorker(nowhere.address(), {.timeout = absl::Seconds(1)}),
      Code::kUnavailable, nowhere.address());
  EXPECT_ERROR(session.RemoveWorker(cluster.device(0)),
               Code::kFailedPrecondition, "needs a worker");
  EXPECT_EQ(session.Stats().size(), 1U);
  EXPECT_EQ(session.AddWorker(cluster.address(0), {.job = "ps"})->back().name(),
            "/job:ps/task:0/device:CPU:0");
  session.Close();
  EXPECT_ERROR(session.AddWorker(cluster.address(0)), Code::kFailedPrecondition,
               "closed");
}

TEST(Membership, AFrozenWorkerCanBeRemoved) {
  const Cluster cluster(2);
  cluster.Freeze(1);
  const Tensor stuck = cluster.Ones(4, 1).To(cluster.device(0));
  EXPECT_OK(cluster.session().RemoveWorker(cluster.device(1), kMoment));
  EXPECT_ERROR(stuck.Wait(kPatience), Code::kFailedPrecondition, "removed");
}

TEST(Membership, AnEmbeddedWorkerTradesWithADaemonThroughTheClient) {
  const Cluster spare(1);
  ASSERT_OK_AND_ASSIGN(const Session session, ConnectEmbedded());
  const Device inside = session.devices()[0];
  ASSERT_OK_AND_ASSIGN(const auto outside, session.AddWorker(spare.address(0)));
  for (const int64_t bytes :
       {kKiB, 65 * kKiB, 70 * kKiB, 100 * kKiB, 5 * kMiB}) {
    const HostTensor host = RandomBits(DType::kFloat64, {bytes / 8}, 1);
    EXPECT_TRUE(Same(
        session.Upload(host, inside).To(outside[0]).To(inside).Fetch(kPatience),
        host));
  }
  EXPECT_TRUE(HoldsNothing(session));
}

// A real worker, whose Welcome is that of another release.
class OtherRelease final : public WorkerInterface {
 public:
  static absl::StatusOr<Session> Connect(
      std::function<void(v1::Welcome&)> edit) {
    const auto worker = std::make_shared<OtherRelease>();
    worker->edit_ = std::move(edit);
    return SessionCore::Connect(
        {}, {}, {.local_worker = worker, .local_name = "/job:worker/task:0"});
  }

  Canceller Describe(absl::Time deadline, DescribeCallback done) override {
    return real_->Describe(deadline, std::move(done));
  }
  SinkPtr<v1::RunRequest> Run(SinkPtr<v1::RunResponse> responses,
                              absl::Time deadline) override {
    const auto disguise = [this, responses](v1::RunResponse response) {
      if (response.has_welcome()) {
        response.mutable_welcome()->mutable_worker()->set_release("9.9");
        edit_(*response.mutable_welcome());
      }
      responses->Send(std::move(response));
    };
    return real_->Run(
        MakeSink<v1::RunResponse>(
            disguise, [responses](const auto& end) { responses->Close(end); }),
        deadline);
  }
  SinkPtr<v1::PushRequest> Push(SinkPtr<v1::PushResponse>,
                                absl::Time) override {
    return nullptr;
  }
  SinkPtr<v1::WriteRequest> Write(SinkPtr<v1::WriteResponse>,
                                  absl::Time) override {
    return nullptr;
  }
  SinkPtr<v1::ReadRequest> Read(SinkPtr<v1::ReadResponse>,
                                absl::Time) override {
    return nullptr;
  }
  SinkPtr<v1::InspectRequest> Inspect(SinkPtr<v1::InspectResponse>,
                                      absl::Time) override {
    return nullptr;
  }

 private:
  std::function<void(v1::Welcome&)> edit_;
  const std::shared_ptr<WorkerInterface> real_ =
      NewEmbeddedWorker({.data_dir = testing::TempDir()}).value();
};

TEST(Negotiation, AnOpThatTheWorkerLacksNamesBothSidesAndTheRestWork) {
  ASSERT_OK_AND_ASSIGN(const Session session,
                       OtherRelease::Connect([](v1::Welcome& welcome) {
                         auto& ops = *welcome.mutable_worker()->mutable_ops();
                         *std::ranges::find(ops, "tanh") = "something_newer";
                       }));
  const Tensor x = session.Fill({}, 4, DType::kFloat32, session.devices()[0]);
  EXPECT_ERROR(Tanh(x).status(), Code::kUnimplemented, "tanh",
               std::string(kRelease), "\"9.9\"");
  EXPECT_THAT(Values<float>(Sqrt(x)), ElementsAre(2));
}

TEST(Negotiation, AVersionThatTheClientLacksNamesBothSides) {
  EXPECT_ERROR(OtherRelease::Connect(
                   [](v1::Welcome& welcome) { welcome.set_version(7); }),
               Code::kFailedPrecondition, "version 7", std::string(kRelease),
               "\"9.9\"");
}

TEST(Negotiation, AWorkerFromBeforeShardsLoadsOnlyWholeFiles) {
  ASSERT_OK_AND_ASSIGN(const Session session,
                       OtherRelease::Connect([](v1::Welcome& welcome) {
                         welcome.set_version(kVersionWithShards - 1);
                       }));
  const Device device = session.devices()[0];
  ASSERT_OK(WriteNpy(testing::TempDir() + "x.npy", Host<float>({2}, {1, 2})));
  std::ofstream(testing::TempDir() + "index.json") << R"({"weight_map": {}})";
  EXPECT_ERROR(session.LoadNpyRows("x.npy", device, {.stop = 1}),
               Code::kUnimplemented, "x.npy", "\"9.9\"", "rows", "upgrade");
  EXPECT_ERROR(session.LoadSafetensors("index.json", device),
               Code::kUnimplemented, "\"9.9\"", "sharded", "upgrade");
  ASSERT_OK_AND_ASSIGN(const Tensor whole, session.LoadNpy("x.npy", device));
  EXPECT_THAT(Values<float>(whole), ElementsAre(1, 2));
}

TEST(Negotiation, AProfileNamesAWorkerFromBeforeProfiles) {
  ASSERT_OK_AND_ASSIGN(const Session session,
                       OtherRelease::Connect([](v1::Welcome& welcome) {
                         welcome.set_version(kVersionWithProfiles - 1);
                       }));
  ASSERT_OK_AND_ASSIGN(Profile profile, Profile::Start(session, "/dev/null"));
  const Tensor x = session.Fill({}, 4, DType::kFloat32, session.devices()[0]);
  EXPECT_THAT(Values<float>(x), ElementsAre(4));
  ASSERT_OK_AND_ASSIGN(const std::string summary, profile.Stop());
  EXPECT_THAT(summary, testing::HasSubstr("\"9.9\", from before profiles"));
  EXPECT_THAT(summary, testing::HasSubstr("wait for a fetch"));
  EXPECT_THAT(summary, testing::Not(testing::HasSubstr("fill")));
}

TEST(Limits, PastTheSessionsOrHandlesNothingIsLost) {
  const Cluster cluster(1, {"--max_sessions=2", "--max_handles=3"});
  {
    const Session second = cluster.NewSession();
    EXPECT_ERROR(Connect({cluster.address(0)}), Code::kResourceExhausted,
                 "2 sessions", "--max_sessions");
  }
  EXPECT_OK(Connect({cluster.address(0)}));
  std::vector<Tensor> held = {cluster.Ones(4, 0), cluster.Ones(4, 0),
                              cluster.Ones(4, 0)};
  EXPECT_ERROR((-held[0]).status(), Code::kResourceExhausted, "3 handles",
               "--max_handles");
  held.pop_back();
  EXPECT_THAT(Values<float>(held[0] + held[1]), ElementsAre(2));
}

}  // namespace
}  // namespace farhand::internal
