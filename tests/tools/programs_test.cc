// The programs, run as a user would.

#include "tests/support/programs.h"

#include <fstream>
#include <map>
#include <sstream>

#include "tests/support/cluster.h"
#include "tools/program.h"

namespace farhand::internal {
namespace {

constexpr const char* kCli = "tools/farhand";
constexpr const char* kDemo = "examples/pca/demo";

TEST(WorkerProgram, ExitsIfItsPortIsInUse) {
  const Cluster cluster(1);
  const std::string port =
      cluster.address(0).substr(cluster.address(0).find(':'));
  for (const std::string& address : {"127.0.0.1" + port, "localhost" + port}) {
    ExpectRun({kWorkerProgram, "--listen=" + address}, 1,
              {address, "address in use"});
  }
  EXPECT_OK(cluster.Ones(4, 0).Wait(kPatience));
}

TEST(WorkerProgram, NamesABadFlag) {
  ExpectRun({kWorkerProgram, "--listen=0.0.0.0:0"}, 1, {"--insecure"});
  ExpectRun({kWorkerProgram, "--listen=127.0.0.1:x"}, 1,
            {"bad address \"127.0.0.1:x\""});
  ExpectRun({kWorkerProgram, "--advertise=a:0"}, 1, {"--advertise", "\"a:0\""});
  ExpectRun({kWorkerProgram, "--memory_limit=lots"}, 1,
            {"memory_limit", "such as 4GiB"});
  ExpectRun({kWorkerProgram, "--listen=127.0.0.1:0", "--streams_per_device=0"},
            1, {"streams_per_device is 0"});
  ExpectRun({kWorkerProgram, "--threads=-1"}, 1, {"--threads"});
  ExpectRun({kWorkerProgram, "7070"}, 1, {"unexpected argument \"7070\""});
}

// The Cluster's destructor checks the exit status.
TEST(WorkerProgram, StopsCleanlyInTheMiddleOfAnEndlessOp) {
  Tensor endless;
  {
    const Cluster cluster(1);
    endless = Sum(BroadcastTo(cluster.Ones(4, 0), {int64_t{1} << 50}));
    // The worker has started it once it has answered for a later op.
    ASSERT_OK(cluster.session()
                  .Fill({}, 0, DType::kBool, cluster.session().devices().back())
                  .Wait(kPatience));
  }
  EXPECT_ERROR(endless.Wait(kPatience), Code::kUnavailable);
}

TEST(ByteSize, ReadsTheUsualUnits) {
  for (const auto& [text, bytes] :
       std::map<std::string, int64_t>{{"1024", 1024},
                                      {"4GiB", 4LL << 30},
                                      {"1.5 g", 3 << 29},
                                      {"500MB", 500'000'000},
                                      {"2Ki", 2048},
                                      {"7b", 7}}) {
    ByteSize size;
    std::string error;
    EXPECT_TRUE(AbslParseFlag(text, &size, &error)) << text;
    EXPECT_EQ(size.bytes, bytes) << text;
  }
  for (const char* text :
       {"", "GiB", "-1", "1.2.3", "4XB", "4GiBs", "1,5G", "9999999TiB"}) {
    ByteSize size;
    std::string error;
    EXPECT_FALSE(AbslParseFlag(text, &size, &error)) << text;
  }
}

TEST(Cli, BenchReportsFarhandBesideItsFloors) {
  const Cluster cluster(1);
  ExpectRun({kCli, "bench", "--quick", "--json",
             "--workers= " + cluster.address(0) + ","},
            0,
            {R"("name": "bare gRPC echo")", R"("ratio_unit": "x raw TCP")",
             OnFakeGpu() ? "GPU: bfloat16 matmul" : "fetch, 64 MiB"});
  EXPECT_GT(cluster.stats(0).bytes_from_peers, 64 * kMiB);
}

TEST(Cli, SelfTestChecksEachDeviceAndSkipsAMissingGpu) {
  if (kSanitized && OnFakeGpu()) GTEST_SKIP() << "too slow";
  ExpectRun({kCli, "selftest", "--quick"}, 0,
            {OnFakeGpu() ? "24 passed, 0 failed, 0 skipped"
                         : "7 passed, 0 failed, 2 skipped"});
}

TEST(Cli, SelfTestFailsOnAWorkerThatCannotDoTheWork) {
  if (kSanitized && OnFakeGpu()) GTEST_SKIP() << "too slow";
  const Cluster cluster(1, {"--memory_limit=1KiB"});
  ExpectRun({kCli, "selftest", "--quick", "--json",
             "--workers=" + cluster.address(0)},
            1, {R"("result":"failed")", "out of memory"});
}

TEST(Docs, TheTableOfOpsIsCurrent) {
  EXPECT_EQ(
      RunProgram({"tools/op_table"})->output,
      (std::stringstream() << std::ifstream("docs/ops.md").rdbuf()).str());
}

TEST(Cli, NamesWhatIsWrong) {
  ExpectRun({kCli}, 1, {"no command"});
  ExpectRun({kCli, "benc"}, 1, {"unknown command \"benc\""});
  ExpectRun({kCli, "--workers=a:b", "bench"}, 1, {"bad address \"a:b\""});
}

TEST(Demo, FindsTheFirstComponentOfTheDigits) {
  // scikit-learn's PCA gives 179.00693 too.
  ExpectRun({kDemo}, 0,
            {"float64(1797, 64)",
             "First principal component: variance 179.00693", "to peer"});
}

TEST(Demo, TakesAFileOrSaysWhyNot) {
  const std::string path = testing::TempDir() + "matrix.npy";
  ASSERT_OK(WriteNpy(path, Host<int16_t>({3, 2}, {0, 5, 3, 5, 6, 5})));
  ExpectRun({kDemo, path}, 0, {"First principal component: variance 9,"});
  ASSERT_OK(WriteNpy(path, Host<float>({2, 1}, {1, 1})));
  ExpectRun({kDemo, path}, 1, {"rows are all alike"});
  ASSERT_OK(WriteNpy(path, Host<float>({2}, {1, 2})));
  ExpectRun({kDemo, path}, 1,
            {"matrix.npy", "float32(2,)", "expected a real matrix"});
  std::ofstream(path) << "not an array";
  ExpectRun({kDemo, path}, 1, {"matrix.npy", "not a .npy file"});
}

}  // namespace
}  // namespace farhand::internal
