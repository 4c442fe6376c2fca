// Writes that give up their input.

#include <vector>

#include "base/errors.h"
#include "client/binding/binding.h"
#include "tests/support/cluster.h"
#include "tools/embedded.h"

namespace farhand::internal {
namespace {

absl::Status SetElement(Tensor& target, int64_t index, const Tensor& value,
                        bool forgets_refusal = false) {
  FARHAND_ASSIGN_OR_RETURN(
      const bool issued,
      binding::TryUpdate(
          target, "assign", {value},
          {{"shape", Shape()}, {"strides", Shape()}, {"offset", index}},
          {7, forgets_refusal}));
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

// On a GPU, Bad() counts as ready before it fails. The worker is frozen at
// first, or the client might hear of that failure, and refuse the write itself.
class RefusedUpdate : public testing::Test {
 protected:
  RefusedUpdate() {
    EXPECT_OK(x_.Wait(kPatience));
    cluster_.Freeze(0);
  }

  absl::Status Outcome() const {
    cluster_.Thaw(0);
    return x_.Wait(kPatience);
  }

  Tensor Number(double value) const {
    return cluster_.session().Fill({}, value, DType::kFloat32, x_.device());
  }
  Tensor Bad() const {
    const Tensor index =
        cluster_.session().Fill({1}, 9, DType::kInt64, x_.device());
    return Sum(Gather(cluster_.Ones(4, 0), index));
  }

  const Cluster cluster_{1, {"--memory_limit=6MiB"}};
  Tensor x_ = cluster_.Ones(16, 0);
};

TEST_F(RefusedUpdate, ChangesNothingAndLaterWritesStillApply) {
  ASSERT_OK(SetElement(x_, 0, Number(2)));
  ASSERT_OK(SetElement(x_, 1, Bad()));
  ASSERT_OK(SetElement(x_, 2, Number(3)));
  const Tensor reader = x_ + 1;
  const absl::Status refusal = Outcome();
  EXPECT_ERROR(refusal, Code::kOutOfRange, "gather on");
  EXPECT_EQ(WriteTokenOf(refusal), 7U);
  EXPECT_ERROR(reader.Wait(kPatience), Code::kOutOfRange, "gather on");

  ASSERT_OK(SetElement(x_, 3, Number(4), /*forgets_refusal=*/true));
  EXPECT_THAT(Values<float>(x_), testing::ElementsAre(2, 1, 3, 4));
}

TEST_F(RefusedUpdate, StaysRefusedForWhatSharesTheArray) {
  ASSERT_OK(SetElement(x_, 1, Bad()));
  const Tensor view = Slice(x_, {{.stop = 2}});
  EXPECT_ERROR(Outcome(), Code::kOutOfRange, "gather on");

  ASSERT_OK(SetElement(x_, 0, Number(2), /*forgets_refusal=*/true));
  EXPECT_THAT(Values<float>(x_), testing::ElementsAre(2, 1, 1, 1));
  EXPECT_ERROR(view.Wait(kPatience), Code::kOutOfRange, "gather on");
}

TEST_F(RefusedUpdate, GoesBackToWritingInPlaceOnceNothingSharesTheArray) {
  x_ = cluster_.Ones(4 * kMiB, 0);
  ASSERT_OK(SetElement(x_, 1, Bad()));
  Tensor shared = x_;
  EXPECT_ERROR(Outcome(), Code::kOutOfRange, "gather on");
  ASSERT_OK(binding::TryUpdate(x_, "reshape", {}, {{"shape", x_.shape()}},
                               {.forgets_refusal = true}));
  ASSERT_OK(x_.Wait(kPatience));
  shared = {};
  ASSERT_OK(SetElement(x_, 0, Number(0)));
  EXPECT_THAT(Values<float>(Sum(x_)), testing::ElementsAre(kMiB - 1));
}

TEST_F(RefusedUpdate, CannotRescueAnArrayThatFailedItself) {
  x_ = x_ + Bad();
  ASSERT_OK(SetElement(x_, 0, Number(2)));
  const absl::Status failure = Outcome();
  EXPECT_ERROR(failure, Code::kOutOfRange, "gather on");
  EXPECT_EQ(WriteTokenOf(failure), 0U);
}

}  // namespace
}  // namespace farhand::internal
