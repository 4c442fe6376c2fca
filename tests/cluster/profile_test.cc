#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/binding/torch_device.h"
#include "tests/support/cluster.h"
#include "tests/support/traces.h"

namespace farhand::internal {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr const char* kTask0 = "/job:worker/task:0";
constexpr const char* kTask1 = "/job:worker/task:1";

class Profiling : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    const std::string tools = testing::TempDir() + "tools";
    std::filesystem::create_directory(tools);
    std::filesystem::create_symlink(FARHAND_BUILD_PREFIX
                                    "/bin/x86_64-conda-linux-gnu-addr2line",
                                    tools + "/addr2line");
    setenv("PATH", absl::StrCat(tools, ":", getenv("PATH")).c_str(), 1);
  }

  Profile Start(const Session& session) const {
    return Profile::Start(session, path_).value();
  }

  const std::string path_ = testing::TempDir() + "trace.json";
};

void ExpectInOrder(const std::vector<ReadEvent>& events) {
  for (size_t i = 1; i < events.size(); ++i) {
    EXPECT_LE(events[i - 1].end, events[i].start)
        << events[i - 1].name << " and " << events[i].name;
  }
}

TEST_F(Profiling, ShowsOpsTransfersAndWaitsInTheirTrueOrder) {
  const Cluster cluster(2);
  for (const int64_t bytes : {int64_t{64}, 20 * kMiB}) {
    const HostTensor host = RandomBits(DType::kInt32, {bytes / 4}, 1);
    Profile profile = Start(cluster.session());
    const Tensor x = cluster.session().Upload(host, cluster.device(0));
    const Tensor y = Reshape(-x, {2, -1}).To(cluster.device(1)) + 1;
    const int line = __LINE__ + 1;
    const absl::StatusOr<HostTensor> fetched = y.Fetch(kPatience);
    ASSERT_OK(fetched);
    ASSERT_OK_AND_ASSIGN(const std::string summary, profile.Stop());

    const ReadTrace trace(path_);
    EXPECT_THAT(trace.processes(), ElementsAre("client", kTask0, kTask1));
    EXPECT_EQ(trace.Only("negative").process, kTask0);
    EXPECT_EQ(trace.Only("add").process, kTask1);
    EXPECT_EQ(trace.Only("add").detail, OnFakeGpu() ? "GPU:0" : "CPU:0");
    for (const char* const name : {"upload", "send", "receive", "fetch"})
      EXPECT_EQ(trace.Only(name).bytes, bytes) << name;
    ExpectInOrder({trace.Only("upload"), trace.Only("negative"),
                   trace.Only("reshape"), trace.Only("send")});
    EXPECT_LE(trace.Only("send").start, trace.Only("receive").start);
    ExpectInOrder({trace.Only("receive"), trace.Only("add")});
    ExpectInOrder({trace.Only("send"), trace.Only("add")});

    const std::string source = absl::StrCat("/profile_test.cc:", line);
    EXPECT_THAT(trace.Only("wait for a fetch").detail,
                testing::EndsWith(source));
    EXPECT_THAT(trace.All("wait for a result"), IsEmpty());
    EXPECT_THAT(summary, HasSubstr(source));
    EXPECT_THAT(summary,
                ContainsRegex("negative +/job:worker/task:0 +.PU:0 +1 "));
    EXPECT_THAT(summary,
                ContainsRegex("task:0 -> /job:worker/task:1 +1 +" +
                              std::string(bytes > 64 ? "20.0 MiB" : "64 B")));
    EXPECT_THAT(summary, Not(HasSubstr("missing")));
  }
}

TEST_F(Profiling, AWaitForTheWindowHasTheOperatorsLine) {
  const Cluster cluster(1);
  Tensor x = Sum(BroadcastTo(cluster.Ones(4, 0), {int64_t{1} << 50, 1}));
  Profile profile = Start(cluster.session());
  const CancelScope give_up([] { return true; });
  const int line = __LINE__ + 1;
  while (x.status().ok()) x = x + x;
  ASSERT_OK(profile.Stop(absl::ZeroDuration()));
  EXPECT_THAT(ReadTrace(path_).Only("wait for earlier work").detail,
              testing::EndsWith(absl::StrCat("/profile_test.cc:", line)));
}

// Default arguments do not apply through a pointer to a member.
static_assert(std::is_same_v<decltype(&Tensor::Wait),
                             absl::Status (Tensor::*)(absl::Duration) const>);

TEST_F(Profiling, NoOpOfAChainOfHopsStartsBeforeTheLastHasEnded) {
  const Cluster cluster(3);
  Tensor x = cluster.Ones(64, 0);
  Profile profile = Start(cluster.session());
  for (int hop = 1; hop <= 300; ++hop) x = x.To(cluster.device(hop % 3)) + 1;
  ASSERT_OK(profile.Stop());
  const std::vector<ReadEvent> adds = ReadTrace(path_).All("add");
  ASSERT_THAT(adds, SizeIs(300));
  ExpectInOrder(adds);
  for (size_t i = 0; i < adds.size(); ++i)
    EXPECT_EQ(adds[i].process, absl::StrCat("/job:worker/task:", (i + 1) % 3));
}

TEST_F(Profiling, SeesOnlyItsOwnSessionAndItsOwnTime) {
  const Cluster cluster(1);
  const Session other = cluster.NewSession();
  const Tensor x = cluster.Ones(64, 0);
  const Tensor before = Exp(x);
  Profile profile = Start(cluster.session());
  const std::string other_path = path_ + ".other";
  ASSERT_OK_AND_ASSIGN(Profile others, Profile::Start(other, other_path));
  ASSERT_OK(Tanh(other.Fill({}, 1, DType::kFloat32, cluster.device(0))).Wait());
  const Tensor during = -x;
  ASSERT_OK(profile.Stop());
  ASSERT_OK(others.Stop());

  const ReadTrace trace(path_);
  EXPECT_THAT(trace.All("negative"), SizeIs(1));
  for (const char* const name : {"exp", "tanh", "fill", "wait for a result"})
    EXPECT_THAT(trace.All(name), IsEmpty()) << name;
  EXPECT_THAT(ReadTrace(other_path).All("tanh"), SizeIs(1));
  EXPECT_THAT(ReadTrace(other_path).All("negative"), IsEmpty());
}

TEST_F(Profiling, MistakesFailAtTheStartAndLeaveTheSessionFree) {
  const Cluster cluster(1);
  const Session& session = cluster.session();
  EXPECT_ERROR(Profile::Start(session, path_ + ".d/none.json"), Code::kNotFound,
               "none.json");
  Profile profile = Start(session);
  EXPECT_ERROR(Profile::Start(session, path_), Code::kFailedPrecondition,
               "already being profiled");
  EXPECT_OK(profile.Stop());
  EXPECT_ERROR(profile.Stop(), Code::kFailedPrecondition, "stopped");
  EXPECT_ERROR(Profile::Start(session, "/dev/full")->Stop(),
               Code::kResourceExhausted, "/dev/full");
  session.Close();
  EXPECT_ERROR(Profile::Start(session, path_), Code::kFailedPrecondition,
               "closed");
}

TEST_F(Profiling, ItsDestructorWritesTheTrace) {
  const Cluster cluster(1);
  {
    const Profile profile = Start(cluster.session());
    ASSERT_OK(cluster.Ones(64, 0).Wait(kPatience));
  }
  EXPECT_THAT(ReadTrace(path_).All("fill"), SizeIs(1));
}

TEST_F(Profiling, ATimeoutKeepsWhatHasFinishedAndSaysWhatHasNot) {
  const Cluster cluster(1);
  Profile profile = Start(cluster.session());
  ASSERT_OK((-cluster.Ones(64, 0)).Wait(kPatience));
  Tensor endless = cluster.Endless(0);
  EXPECT_THAT(profile.Stop(kMoment).value_or(""), HasSubstr("not finished"));
  EXPECT_THAT(ReadTrace(path_).All("negative"), SizeIs(1));

  // The op belongs to the first profile, although it ends within the second.
  profile = Start(cluster.session());
  endless = Tensor();
  ASSERT_OK(profile.Stop());
  EXPECT_THAT(ReadTrace(path_).All("sum"), IsEmpty());
}

TEST_F(Profiling, NamesADeadWorkerAndASilentOneAndKeepsTheRest) {
  Cluster cluster(3);
  Profile profile = Start(cluster.session());
  ASSERT_OK(cluster.Ones(64, 0).Wait(kPatience));
  cluster.Kill(1);
  cluster.Freeze(2);
  ASSERT_OK_AND_ASSIGN(const std::string summary, profile.Stop(kMoment));
  EXPECT_THAT(summary, HasSubstr(cluster.address(1) + ") are missing"));
  EXPECT_THAT(summary, HasSubstr(cluster.address(2) +
                                 ") are missing: it did not answer"));
  EXPECT_EQ(ReadTrace(path_).Only("fill").process, kTask0);
  cluster.Thaw(2);
  EXPECT_OK(cluster.Ones(64, 2).Wait(kPatience));
}

TEST_F(Profiling, RecordsAWorkerThatComesBackOrJoins) {
  Cluster cluster(1);
  const Cluster newcomer(1);
  Profile profile = Start(cluster.session());
  const Tensor lost = cluster.Endless(0);
  cluster.Kill(0);
  EXPECT_ERROR(lost.Wait(kPatience), Code::kUnavailable);
  cluster.Restart(0);
  ASSERT_OK(cluster.session().AddWorker(newcomer.address(0)));
  const Tensor x = Exp(cluster.Ones(64, 0));
  const Tensor y = -x.To(cluster.device(1));
  EXPECT_THAT(profile.Stop().value_or(""),
              HasSubstr(cluster.address(0) + ") are missing"));
  const ReadTrace trace(path_);
  EXPECT_THAT(trace.processes(), ElementsAre("client", kTask0, kTask1));
  ExpectInOrder({trace.Only("exp"), trace.Only("negative")});
}

TEST_F(Profiling, ABrokenConnectionLosesNoEvent) {
  const Cluster cluster = Cluster::Proxied(1);
  Tensor x = cluster.session().Fill({}, 0, DType::kInt32, cluster.cpu(0));
  Profile profile = Start(cluster.session());
  for (int i = 0; i < 20'000; ++i) x = x + 1;
  ASSERT_OK(x.Wait(kPatience));
  cluster.from_clients(0).CutEvery(200 * kKiB);
  ASSERT_OK(profile.Stop());
  EXPECT_GT(cluster.from_clients(0).cuts(), 0);
  EXPECT_EQ(ReadTrace(path_).All("add").size(), 20'000);
}

TEST_F(Profiling, ShowsARelayOnceAndACopyBetweenDevices) {
  const ReservedPort closed;
  const Cluster cluster(2, {"--advertise=" + closed.address()});
  Profile profile = Start(cluster.session());
  const Tensor moved = cluster.Ones(kMiB, 0).To(cluster.device(1));
  const Tensor on_cpu = moved.To(cluster.cpu(1));
  ASSERT_OK(profile.Stop());
  const ReadTrace trace(path_);
  EXPECT_EQ(trace.Only("receive").detail,
            absl::StrCat(kTask0, " -> client -> ", kTask1));
  EXPECT_THAT(trace.All("fetch"), IsEmpty());
  EXPECT_THAT(trace.All("copy to device"), SizeIs(OnFakeGpu() ? 1 : 0));
}

TEST_F(Profiling, TimesTheEngineOnlyWhileItIsOnAndSurvivesItsEnd) {
  const Cluster cluster(1, {"--torch=tests/support/fake_engine", "--insecure"});
  const binding::TorchDevice device(cluster.session(), cluster.cpu(0));
  ASSERT_OK(device.Issue({"before"}, ""));
  Profile profile = Start(cluster.session());
  ASSERT_OK(device.Issue({"put"}, "12345"));
  EXPECT_EQ(device.Ask({"get"}).value_or(""), "12345");
  EXPECT_ERROR(device.Ask({"flood"}), Code::kUnavailable, "engine on");
  ASSERT_OK(device.Issue({"\"new\"\n\xff"}, ""));
  ASSERT_OK(profile.Stop());
  ASSERT_OK(device.Ask({"after"}));

  const ReadTrace trace(path_);
  EXPECT_THAT(trace.All("before"), IsEmpty());
  EXPECT_EQ(trace.Only("upload").bytes, 5);
  EXPECT_EQ(trace.Only("fetch").bytes, 5);
  ExpectInOrder({trace.Only("upload"), trace.Only("put"), trace.Only("get"),
                 trace.Only("\"new\"\n\uFFFD")});
}

}  // namespace
}  // namespace farhand::internal
