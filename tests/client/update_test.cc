// Writes that give up their input.

#include <vector>

#include "client/binding/binding.h"
#include "tests/support/cluster.h"
#include "tools/embedded.h"

namespace farhand::internal {
namespace {

absl::Status SetElement(Tensor& target, int64_t index, const Tensor& value) {
  FARHAND_ASSIGN_OR_RETURN(
      const bool issued,
      binding::TryUpdate(
          target, "assign", {value},
          {{"shape", Shape()}, {"strides", Shape()}, {"offset", index}},
          {.token = 7}));
  EXPECT_TRUE(issued);
  return absl::OkStatus();
}

TEST(Update, ReusesTheBufferBetweenReadsThatAreStillRunning) {
  const Cluster cluster(1, {"--memory_limit=6MiB"});
  const Tensor zero =
      cluster.session().Fill({}, 0, DType::kFloat32, cluster.device(0));
  Tensor x = cluster.Ones(4 * kMiB, 0);
  std::vector<Tensor> sums;
  for (int i = 0; i < 5; ++i) {
    ASSERT_OK(SetElement(x, i, zero));
    sums.push_back(Sum(x));
  }
  for (int i = 0; i < 5; ++i)
    EXPECT_THAT(Values<float>(sums[i]), testing::ElementsAre(kMiB - i - 1));
  EXPECT_EQ(cluster.stats(0).handles, 7);
}

TEST(Update, LeavesAloneWhatSharesTheBuffer) {
  ASSERT_OK_AND_ASSIGN(const Session session, ConnectEmbedded());
  const Device& device = session.devices()[0];
  const Tensor zero = session.Fill({}, 0, DType::kFloat32, device);
  const HostTensor host = Host<float>({kMiB}, std::vector<float>(kMiB, 1));
  Tensor x = session.Upload(host, device);
  ASSERT_OK(SetElement(x, 0, zero));
  const Tensor copy = x;
  ASSERT_OK(SetElement(x, 1, zero));
  const Tensor view = Slice(x, {{.stop = 4}});
  ASSERT_OK(SetElement(x, 2, zero));
  ASSERT_OK_AND_ASSIGN(const HostTensor fetched, x.Fetch(kPatience));
  ASSERT_OK(SetElement(x, 3, zero));
  ASSERT_OK(x.Wait(kPatience));

  EXPECT_EQ((*host.values<float>())[0], 1);
  EXPECT_EQ(Values<float>(copy)[1], 1);
  EXPECT_THAT(Values<float>(view), testing::ElementsAre(0, 0, 1, 1));
  EXPECT_EQ((*fetched.values<float>())[3], 1);
  EXPECT_THAT(Values<float>(Sum(x)), testing::ElementsAre(kMiB - 4));
}

}  // namespace
}  // namespace farhand::internal
