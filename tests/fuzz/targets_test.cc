// A short, seeded run of each fuzz target, so that they keep working.

#include "tests/fuzz/targets.h"

#include <random>
#include <string>

#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

// How many of 1,000 variants of `sample` the target accepts.
int AcceptedVariants(bool (*target)(std::string_view),
                     const std::string& sample, int changes) {
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string input = sample;
    for (int i = 0; i < changes; ++i)
      input[random() % input.size()] = static_cast<char>(random());
    accepted += target(input) ? 1 : 0;
  }
  return accepted;
}

const auto kSomeButNotAll = testing::AllOf(testing::Gt(10), testing::Lt(1000));

TEST(FuzzTargets, Batches) {
  EXPECT_THAT(AcceptedVariants(FuzzBatches, std::string(60, '\0'), 200),
              kSomeButNotAll);
}

TEST(FuzzTargets, Npy) {
  const std::string header =
      "{'descr':'>i2','fortran_order':True,'shape':(2,3)}";
  const std::string file = std::string("\x93NUMPY\1\0", 8) +
                           static_cast<char>(header.size()) + '\0' + header +
                           "twelve bytes";
  EXPECT_THAT(AcceptedVariants(FuzzNpy, file, 1), kSomeButNotAll);
}

TEST(FuzzTargets, Safetensors) {
  const std::string header =
      R"({"__metadata__":{"a":"b"},"x":{"dtype":"I16","shape":[2,3],"data_offsets":[0,12]}})";
  const std::string file = static_cast<char>(header.size()) +
                           std::string(7, '\0') + header + "twelve bytes";
  EXPECT_THAT(AcceptedVariants(FuzzSafetensors, file, 1), kSomeButNotAll);
}

TEST(FuzzTargets, Index) {
  const std::string index =
      R"({"metadata":{"n":[1,null]},"weight_map":{"a":"x","b":"y","c":"x"}})";
  EXPECT_THAT(AcceptedVariants(FuzzIndex, index, 1), kSomeButNotAll);
}

TEST(FuzzTargets, Names) {
  for (const char* sample :
       {"/job:worker/task:1/gpu:0", "gpu1:7070, grpc://[::1]:80"})
    EXPECT_THAT(AcceptedVariants(FuzzNames, sample, 1), kSomeButNotAll);
}

}  // namespace
}  // namespace farhand::internal
