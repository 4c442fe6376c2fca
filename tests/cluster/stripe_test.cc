// Large tensors over links that limit each connection, break, or stall.

#include <span>
#include <vector>

#include "base/cancel_scope.h"
#include "tests/support/cluster.h"

namespace farhand::internal {
namespace {

// Four stripes, of which the last is shorter.
constexpr int64_t kStripedBytes = 19 * kMiB + 5;
constexpr int64_t kStripeBytes = 5 * kMiB;

class StripeTest : public testing::Test {
 protected:
  // Uploads to the first worker, moves to the second, and fetches from there.
  absl::StatusOr<HostTensor> RoundTrip() const {
    return cluster_.session()
        .Upload(host_, cluster_.device(0), kPatience)
        .To(cluster_.device(1))
        .Fetch(kPatience);
  }
  std::vector<Proxy*> ProxiesOnTheWay() const {
    return {&cluster_.from_clients(0), &cluster_.from_peers(1),
            &cluster_.from_clients(1)};
  }

  const Cluster cluster_ = Cluster::Proxied(2);
  const HostTensor host_ = RandomBits(DType::kUInt8, {kStripedBytes}, 1);
};

TEST_F(StripeTest, NoConnectionCarriesMoreThanItsShare) {
  EXPECT_TRUE(Same(RoundTrip(), host_));
  for (const Proxy* const proxy : ProxiesOnTheWay()) {
    EXPECT_GT(proxy->bytes_passed(), kStripedBytes);
    EXPECT_LT(proxy->most_bytes_in_a_connection(), kStripeBytes + 64 * kKiB);
  }
  EXPECT_EQ(cluster_.stats(0).bytes_from_clients, kStripedBytes);
  EXPECT_EQ(cluster_.stats(1).bytes_from_peers, kStripedBytes);
  EXPECT_EQ(cluster_.stats(1).bytes_to_clients, kStripedBytes);
}

TEST_F(StripeTest, EachStripeGoesOnFromWhereACutLeftIt) {
  // No attempt gets all the way, so starting again would never finish. The
  // peers give up after two, and the client's relay takes over in one stripe.
  for (Proxy* const proxy : ProxiesOnTheWay()) proxy->CutEvery(7 * kMiB);
  EXPECT_TRUE(Same(RoundTrip(), host_));
  for (const Proxy* const proxy : ProxiesOnTheWay())
    EXPECT_GE(proxy->cuts(), 2);
}

TEST_F(StripeTest, SurvivesTheCutOfOneConnection) {
  for (Proxy* const proxy : ProxiesOnTheWay()) proxy->CutFirstToCarry(2 * kMiB);
  EXPECT_TRUE(Same(RoundTrip(), host_));
  for (const Proxy* const proxy : ProxiesOnTheWay())
    EXPECT_EQ(proxy->cuts(), 1);
  EXPECT_EQ(cluster_.stats(1).bytes_from_peers, kStripedBytes);
}

// The first round trip shows that the link is long, so the rest are eager.
TEST_F(StripeTest, EagerTransfersSurviveCutsAndCancellation) {
  for (Proxy* const proxy : ProxiesOnTheWay())
    proxy->SetDelay(absl::Milliseconds(3));
  EXPECT_TRUE(Same(RoundTrip(), host_));
  EXPECT_TRUE(Same(RoundTrip(), host_));
  for (Proxy* const proxy : ProxiesOnTheWay()) proxy->CutEvery(15 * kMiB);
  EXPECT_TRUE(Same(RoundTrip(), host_));
  for (Proxy* const proxy : ProxiesOnTheWay()) proxy->CutEvery(0);

  const HostTensor staged = RandomBits(DType::kUInt8, {9 * kMiB}, 2);
  for (int i = 0; i < 4; ++i) {
    EXPECT_OK(cluster_.session()
                  .Upload(staged, cluster_.device(0))
                  .To(cluster_.device(1))
                  .status());
  }
  EXPECT_TRUE(Same(RoundTrip(), host_));
  EXPECT_TRUE(Eventually([&] { return HoldsNothing(cluster_.session()); }));
}

TEST_F(StripeTest, TransfersThatDoNotOverlapShareOneConnection) {
  const HostTensor host = RandomBits(DType::kUInt8, {kMiB}, 1);
  for (int i = 0; i < 4; ++i) {
    EXPECT_OK(cluster_.session()
                  .Upload(host, cluster_.device(0), kPatience)
                  .status());
  }
  EXPECT_GT(cluster_.from_clients(0).most_bytes_in_a_connection(), 4 * kMiB);
}

TEST(StagedUpload, ReturnsAtOnceAndLetsTheCallerReuseItsBuffer) {
  const Cluster cluster(1);
  std::vector<float> buffer(64 * kKiB);
  const HostTensor host = *HostTensor::Borrow(
      DType::kFloat32, {64 * kKiB}, std::as_bytes(std::span(buffer)), nullptr);
  Tensor total = cluster.Ones(256 * kKiB, 0);
  cluster.Freeze(0);
  {
    const CancelScope no_waiting([] { return true; });
    for (int i = 0; i < 50; ++i) {
      std::ranges::fill(buffer, static_cast<float>(i));
      total = total + cluster.session().Upload(host, cluster.device(0));
    }
  }
  cluster.Thaw(0);
  EXPECT_THAT(Values<float>(total), testing::Each(1 + 49 * 50 / 2));
}

TEST(StagedUpload, WaitsOnceTheStagingMemoryIsFull) {
  const Cluster cluster(1);
  const HostTensor host = RandomBits(DType::kUInt8, {8 * kMiB}, 1);
  // Returns the uploads that got by without waiting, while the worker stood
  // still.
  const auto fill = [&] {
    const CancelScope no_waiting([] { return true; });
    std::vector<Tensor> staged(10);
    for (Tensor& upload : staged)
      upload = cluster.session().Upload(host, cluster.device(0));
    std::erase_if(staged, [](const Tensor& x) { return !x.status().ok(); });
    return staged;
  };
  cluster.Freeze(0);
  std::vector<Tensor> staged = fill();
  cluster.Thaw(0);
  ASSERT_EQ(staged.size(), 8U);
  EXPECT_TRUE(Same(staged.back().Fetch(kPatience), host));

  // The memory comes back, also from uploads that are dropped halfway.
  EXPECT_TRUE(Eventually([&] {
    staged.clear();
    EXPECT_OK(cluster.stats(0).status);
    cluster.Freeze(0);
    staged = fill();
    const bool all_back = staged.size() == 8;
    staged.clear();
    cluster.Thaw(0);
    return all_back;
  }));
  EXPECT_TRUE(Eventually([&] { return HoldsNothing(cluster.session()); }));
}

TEST(StagedUpload, FailsWithItsCauseAndSparesTheSession) {
  Cluster cluster(2, {"--memory_limit=1MiB"});
  const HostTensor host = RandomBits(DType::kUInt8, {2 * kMiB}, 1);
  EXPECT_ERROR(
      cluster.session().Upload(host, cluster.device(0)).Wait(kPatience),
      Code::kResourceExhausted, "upload to");

  cluster.Freeze(1);
  const Tensor stranded = cluster.session().Upload(host, cluster.device(1));
  cluster.Kill(1);
  EXPECT_ERROR(stranded.Wait(kPatience), Code::kUnavailable, "task:1");
  EXPECT_OK(cluster.Ones(4, 0).Wait(kPatience));
}

}  // namespace
}  // namespace farhand::internal
