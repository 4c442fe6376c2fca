// The bundle, unpacked elsewhere and run with an empty environment.

#include <filesystem>

#include "tests/support/matchers.h"
#include "tests/support/programs.h"

namespace farhand::internal {
namespace {

using testing::HasSubstr;
using testing::Not;

class BundleTest : public testing::Test {
 protected:
  static std::string Root() {
    return testing::TempDir() + "moved here/farhand";
  }

  static void SetUpTestSuite() {
    std::filesystem::create_directories(Root());
    ASSERT_OK_AND_ASSIGN(
        const Finished untar,
        RunProgram({"../conda/python", "-m", "tarfile", "--filter=data", "-e",
                    "farhand.tar.xz", Root() + "/.."}));
    ASSERT_EQ(untar.status, 0) << untar.output;
  }
};

TEST_F(BundleTest, IsSmallAndWhole) {
  EXPECT_LT(std::filesystem::file_size("farhand.tar.xz"), 45'000'000U);
  for (const char* file :
       {"bin/farhand-worker", "lib/libfarhand.so", "lib/libfarhand_worker.so",
        "include/tools/worker_main.h", "lib/cmake/farhand/farhandConfig.cmake",
        "include/client/farhand.h", "include/absl/status/status.h",
        "lib/pytorch/engine.py", "lib/pytorch/engine-2.14.so",
        "licenses/libgrpc", "licenses/pocketfft/LICENSE"}) {
    EXPECT_TRUE(std::filesystem::exists(Root() + "/" + file)) << file;
  }
  EXPECT_EQ(std::filesystem::exists(Root() + "/lib/libfarhand_cuda.so"),
            FARHAND_BUILT_WITH_CUDA);
}

TEST_F(BundleTest, HoldsNoPathOfTheBuildMachine) {
  ASSERT_OK_AND_ASSIGN(
      const Finished grep,
      RunProgram({"/usr/bin/env", "grep", "-rlF", "-e", FARHAND_BUILD_PREFIX,
                  "-e", "/execroot/", Root()}));
  EXPECT_EQ(grep.status, 1) << grep.output;
}

TEST_F(BundleTest, PassesItsSelfTestAndNeverPassesAMissingGpu) {
  ASSERT_OK_AND_ASSIGN(
      const Finished run,
      RunProgram({"/usr/bin/env", "-i", "CUDA_VISIBLE_DEVICES=",
                  Root() + "/bin/farhand", "selftest", "--quick"}));
  EXPECT_EQ(run.status, 0) << run.output;
  EXPECT_THAT(run.output,
              testing::ContainsRegex("GPU +all +SKIPPED .* has no GPU: "));
  EXPECT_THAT(run.output, HasSubstr("serving only the CPU"));
  EXPECT_THAT(run.output, HasSubstr("7 passed, 0 failed, 2 skipped"));
  if (FARHAND_BUILT_WITH_CUDA) {
    EXPECT_THAT(run.output, Not(HasSubstr("no CUDA backend")));
  }
}

}  // namespace
}  // namespace farhand::internal
