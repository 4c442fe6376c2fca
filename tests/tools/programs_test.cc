// The programs, run as a user would.

#include "tests/support/programs.h"

#include <fstream>
#include <map>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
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
            {OnFakeGpu() ? "26 passed, 0 failed, 0 skipped"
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

// Returns the help, having checked what must be true of every program's.
std::string Help(const std::vector<std::string>& argv) {
  const Finished run = *RunProgram(argv);
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.output, testing::StartsWith("Usage: farhand"));
  EXPECT_THAT(run.output, testing::HasSubstr("\nExample"));
  for (const char* const foreign : {".cc", "grpc_", "flagfile", "Flags from"})
    EXPECT_THAT(run.output, testing::Not(testing::HasSubstr(foreign)));
  for (const std::string_view line : absl::StrSplit(run.output, '\n'))
    EXPECT_LE(line.size(), 80) << line;
  return run.output;
}

// Checks that `help` has each flag that a source file defines.
void ExpectEveryFlag(const std::string& help, const std::string& source) {
  const std::string code =
      (std::stringstream() << std::ifstream(source).rdbuf()).str();
  std::vector<std::string_view> flags = absl::StrSplit(code, "ABSL_FLAG(");
  ASSERT_GT(flags.size(), 5);
  for (size_t i = 1; i < flags.size(); ++i) {
    const std::vector<std::string_view> parts = absl::StrSplit(flags[i], ',');
    EXPECT_THAT(help, testing::HasSubstr(absl::StrCat(
                          "\n  --", absl::StripAsciiWhitespace(parts[1]))));
  }
}

TEST(WorkerProgram, HelpHasEveryFlagOfItsOwnAndNoOther) {
  const std::string help = Help({kWorkerProgram, "--help"});
  ExpectEveryFlag(help, "tools/worker_main.cc");
  EXPECT_THAT(help, testing::HasSubstr("Default: 127.0.0.1:7070."));
  EXPECT_THAT(help, testing::Not(testing::HasSubstr("Flags of this worker")));
  for (const char* const spelling : {"-h", "-help", "--helpfull"})
    EXPECT_EQ(Help({kWorkerProgram, "--threads=2", spelling}), help);
}

TEST(Cli, HelpGoesByCommand) {
  const std::string overview = Help({kCli, "--help"});
  std::string all;
  for (const std::string command :
       {"status", "ls", "put", "get", "rm", "selftest", "bench", "certs"}) {
    EXPECT_THAT(overview, testing::HasSubstr("\n  " + command + " "));
    const std::string help = Help({kCli, command, "--help"});
    EXPECT_THAT(help, testing::StartsWith("Usage: farhand " + command));
    all += help;
  }
  ExpectEveryFlag(all, "tools/farhand_main.cc");
  EXPECT_THAT(Help({kCli, "--help", "rm"}),
              testing::Not(testing::HasSubstr("--quick")));
  // After "--", it is the name of a tensor.
  ExpectRun({kCli, "put", "--", "--help"}, 1, {"put takes NAME FILE"});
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
