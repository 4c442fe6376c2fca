// What depends on a worker's process: its environment, and its hold on a GPU.

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "tests/support/cluster.h"
#include "tools/selftest/checks.h"

namespace farhand::internal {
namespace {

namespace fs = std::filesystem;

fs::path NewFolder() {
  static int count = 0;
  const fs::path folder =
      fs::path(testing::TempDir()) / std::to_string(++count);
  fs::create_directories(folder);
  return folder;
}

WorkerSpec WorkerWith(std::vector<std::string> variables) {
  variables.insert(variables.begin(), "/usr/bin/env");
  return {.flags = {"--memory_limit=256MiB"}, .launcher = std::move(variables)};
}

TEST(ExclusiveMode, TheSelfTestsTransfersGoToTheOtherWorkersCpu) {
  const Cluster cluster(std::vector(
      2, WorkerWith({"FARHAND_STAND_IN_EXCLUSIVE=" + NewFolder().string()})));
  ASSERT_OK(cluster.Ones(4, 0).Wait(kPatience));
  EXPECT_ERROR(cluster.Ones(4, 1).Wait(kPatience), Code::kFailedPrecondition,
               "exclusive-process mode");

  const Check transfers = BehaviourChecks().back();
  ASSERT_OK_AND_ASSIGN(const std::string note, transfers.run({cluster.session(),
                                                              cluster.device(0),
                                                              cluster.cpu(1),
                                                              cluster.device(1),
                                                              /*quick=*/true,
                                                              {}}));
  EXPECT_THAT(note, testing::HasSubstr("task:1/device:CPU:0"));
}

TEST(ExclusiveMode, AWorkerGetsTheGpuOnceTheOtherProcessHasGone) {
  Cluster cluster(std::vector(
      2, WorkerWith({"FARHAND_STAND_IN_EXCLUSIVE=" + NewFolder().string()})));
  ASSERT_OK(cluster.Ones(4, 0).Wait(kPatience));
  EXPECT_FALSE(cluster.Ones(4, 1).Wait(kPatience).ok());
  cluster.Kill(0);
  EXPECT_THAT(Values<float>(cluster.Ones(4, 1)), testing::ElementsAre(1));
}

struct Installation {
  std::string variable;  // Names the prefix, or with `suffix` a folder in it.
  std::string suffix;
  std::string libraries;  // Under the prefix.
};

class CublasSearch : public testing::TestWithParam<Installation> {};

constexpr const char* kCublas = "libcublas.so.13";

// The host's own cuBLAS, if it has one, cannot multiply without a GPU. So the
// product comes only from the copy in `folder`.
void ExpectCublasToBeFoundIn(const fs::path& folder,
                             const std::string& variable) {
  const fs::path broken = NewFolder();
  std::ofstream(broken / kCublas) << "not a library";
  fs::create_directories(folder);
  fs::create_symlink(fs::absolute("tests/support/cuda/cublas") / kCublas,
                     folder / kCublas);
  // The stand-in's runtime is no longer beside a backend that has been copied.
  const fs::path runtime = fs::absolute("tests/support/cuda");
  const Cluster cluster(std::vector{
      WorkerWith({"--unset=CUDA_HOME",
                  "LD_LIBRARY_PATH=" + broken.string() + ":" + runtime.string(),
                  variable})});
  const Tensor x = Reshape(cluster.Ones(16, 0), {2, 2});
  EXPECT_THAT(Values<float>(MatMul(x, x)), testing::Each(2));
}

TEST_P(CublasSearch, FindsItThroughAVariable) {
  const fs::path prefix = NewFolder() / "my env";
  const auto& [variable, suffix, libraries] = GetParam();
  ExpectCublasToBeFoundIn(prefix / libraries,
                          variable + "=" + prefix.string() + suffix);
}

constexpr const char* kWheels = "lib/python3.12/site-packages/nvidia/cu13/lib";

INSTANTIATE_TEST_SUITE_P(
    Where, CublasSearch,
    testing::Values(Installation{"CUDA_HOME", "", "lib64"},
                    Installation{"CONDA_PREFIX", "", "lib"},
                    Installation{"VIRTUAL_ENV", "", kWheels},
                    Installation{"PATH", "/bin/:/usr/bin", kWheels},
                    Installation{"HOME", "",
                                 std::string(".local/") + kWheels}));

TEST(InstalledWheel, FindsPipsCublasInItsOwnEnvironment) {
  const fs::path packages = NewFolder() / "lib/python3.12/site-packages";
  const fs::path backend = packages / "farhand/lib/libfarhand_cuda.so";
  fs::create_directories(backend.parent_path());
  fs::copy_file("tests/support/cuda/libfarhand_cuda_on_stand_in.so", backend);
  ExpectCublasToBeFoundIn(packages / "nvidia/cu13/lib",
                          "FARHAND_INTERNAL_GPU_BACKEND=" + backend.string());
}

}  // namespace
}  // namespace farhand::internal
