// The worker's side of a PyTorch engine, against tests/support/fake_engine.cc.

#include <string>
#include <vector>

#include "client/binding/torch_device.h"
#include "tests/support/cluster.h"

namespace farhand::internal {
namespace {

using binding::TorchDevice;

const std::vector<std::string>& EngineFlags() {
  static const auto& flags =
      *new std::vector<std::string>{"--torch=tests/support/fake_engine",
                                    "--insecure", "--memory_limit=64MiB"};
  return flags;
}

// Of the fake engine's register, as float32.
absl::StatusOr<Tensor> ExportFloats(const TorchDevice& device, int64_t bytes) {
  const int64_t count = bytes / 4;
  return device.Export({"get"}, {static_cast<uint8_t>(DType::kFloat32),
                                 {&count, 1},
                                 /*stays_on_host=*/true});
}

TEST(Engine, InstructionsWaitInOrderBehindAnImportFromAPeer) {
  const Cluster cluster(2, EngineFlags());
  const TorchDevice device(cluster.session(), cluster.cpu(0));
  cluster.Freeze(1);
  ASSERT_OK(device.Import({"put"}, cluster.Ones(8 * kMiB, 1)));
  ASSERT_OK_AND_ASSIGN(const Tensor exported, ExportFloats(device, 8 * kMiB));
  ASSERT_OK(device.Issue({"put"}, "later"));
  EXPECT_THAT(Values<float>(cluster.Ones(4, 0)), testing::ElementsAre(1));
  cluster.Thaw(1);
  EXPECT_THAT(Values<float>(Sum(exported)), testing::ElementsAre(2 * kMiB));
  EXPECT_EQ(device.Ask({"get"}).value_or(""), "later");
}

TEST(Engine, AFailedImportAndAnExportOfTheWrongSizeAreErrors) {
  Cluster cluster(2, EngineFlags());
  const TorchDevice device(cluster.session(), cluster.cpu(0));
  ASSERT_OK(device.Issue({"put"}, "five!"));
  ASSERT_OK_AND_ASSIGN(const Tensor exported, ExportFloats(device, 4));
  EXPECT_ERROR(exported.Fetch(kPatience), Code::kInvalidArgument, "5 bytes");
  ASSERT_OK(device.Import({"put"}, cluster.Endless(1)));
  cluster.Kill(1);
  EXPECT_ERROR(device.Ask({"get"}), Code::kUnavailable, "task:1");
}

TEST(Engine, ABrokenConnectionLosesNoInstruction) {
  const Cluster cluster = Cluster::Proxied(1, EngineFlags());
  const TorchDevice device(cluster.session(), cluster.cpu(0));
  cluster.from_clients(0).CutEvery(1 << 20);
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    const std::string data(100'000, letter);
    ASSERT_OK(device.Issue({"put"}, data));
    ASSERT_EQ(device.Ask({"get"}).value_or(""), data);
  }
  EXPECT_GT(cluster.from_clients(0).cuts(), 2);
}

TEST(Engine, ItsEndFreesItsMemoryAndLosesOnlyItsStorages) {
  const Cluster cluster(1, EngineFlags());
  const TorchDevice device(cluster.session(), cluster.cpu(0));
  for (const char* const ending : {"crash", "babble", "crash"}) {
    ASSERT_OK_AND_ASSIGN(const Tensor storage, device.NewStorage(8));
    EXPECT_EQ(device.Ask({"claim 60000000", {&storage}}).value_or(""), "1");
    EXPECT_EQ(device.Ask({"claim 70000000"}).value_or(""), "0");
    EXPECT_EQ(cluster.stats(0).bytes_in_use, 60'000'000);
    EXPECT_FALSE(TorchDevice::IsLost(storage));

    EXPECT_ERROR(device.Ask({ending}), Code::kUnavailable, "engine on");
    EXPECT_ERROR(device.Issue({"put", {&storage}}, ""), Code::kUnavailable);
    EXPECT_EQ(cluster.stats(0).bytes_in_use, 0);
  }
  EXPECT_EQ(cluster.stats(0).handles, 0);
}

TEST(Engine, AStuckOneFillsTheWindowAndStillEndsWithItsSession) {
  const Cluster cluster(1, EngineFlags());
  const Session session = cluster.NewSession();
  const TorchDevice device(session, session.devices()[0]);
  EXPECT_EQ(device.Ask({"claim 1000"}).value_or(""), "1");
  ASSERT_OK(device.Issue({"hang"}, ""));
  ASSERT_OK_AND_ASSIGN(const Tensor exported, ExportFloats(device, 4));
  absl::Status window;
  {
    const CancelScope scope([] { return true; });
    while (window.ok()) window = device.Issue({"put"}, std::string(1 << 18, 0));
  }
  EXPECT_ERROR(window, Code::kCancelled, "waiting for earlier work");
  session.Close();
  EXPECT_TRUE(Eventually([&] { return cluster.stats(0).bytes_in_use == 0; }));
}

TEST(Engine, AWorkerThatComesBackWithoutTheFlagSaysSo) {
  Cluster cluster(1, EngineFlags());
  const TorchDevice device(cluster.session(), cluster.cpu(0));
  ASSERT_OK_AND_ASSIGN(const Tensor storage, device.NewStorage(8));
  cluster.Kill(0);
  EXPECT_ERROR(device.Ask({"get", {&storage}}), Code::kUnavailable);
  cluster.Restart(0, {"--torch="});
  EXPECT_ERROR(device.Ask({"get"}), Code::kFailedPrecondition, "--torch");
}

}  // namespace
}  // namespace farhand::internal
