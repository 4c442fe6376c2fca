// Workers that cannot reach each other.

#include <mutex>
#include <string>
#include <vector>

#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "tests/support/cluster.h"

namespace farhand::internal {
namespace {

class Warnings final : public absl::LogSink {
 public:
  Warnings() { absl::AddLogSink(this); }
  ~Warnings() override { absl::RemoveLogSink(this); }

  std::vector<std::string> about_relays() {
    const std::lock_guard lock(mu_);
    return lines_;
  }

 private:
  void Send(const absl::LogEntry& entry) override {
    const std::lock_guard lock(mu_);
    if (entry.source_filename().starts_with("client/") ||
        entry.source_filename().starts_with("./client/"))
      lines_.emplace_back(entry.text_message());
  }

  std::mutex mu_;
  std::vector<std::string> lines_;
};

TEST(Relay, CarriesTensorsAndErrorsThroughTheClientWithOneWarning) {
  Warnings warnings;
  const ReservedPort nowhere;
  const Cluster cluster(2, {"--advertise=" + nowhere.address()});
  int64_t total = 0;
  for (const int64_t bytes : {int64_t{0}, 4 * kKiB, 64 * kKiB + 1, 9 * kMiB}) {
    const HostTensor host = RandomBits(DType::kUInt8, {bytes}, 1);
    // The source is released long before it is relayed.
    const Tensor moved =
        cluster.session().Upload(host, cluster.device(0)).To(cluster.device(1));
    EXPECT_TRUE(Same(moved.To(cluster.device(0)).Fetch(kPatience), host));
    total += bytes;
  }
  EXPECT_ERROR(
      Gather(cluster.Ones(4, 0),
             cluster.session().Fill({}, 9, DType::kInt8, cluster.device(0)))
          .To(cluster.device(1))
          .Wait(kPatience),
      Code::kOutOfRange, "gather on");
  EXPECT_TRUE(HoldsNothing(cluster.session()));
  const WorkerStats stats = cluster.stats(1);
  EXPECT_EQ(stats.bytes_from_peers + stats.bytes_to_peers, 0);
  EXPECT_EQ(stats.bytes_from_clients, total);
  EXPECT_EQ(stats.bytes_to_clients, total);
  EXPECT_THAT(warnings.about_relays(),
              testing::ElementsAre(
                  testing::AllOf(testing::HasSubstr("--advertise"),
                                 testing::HasSubstr(nowhere.address()))));
}

TEST(Relay, ManyAtOnceKeepToTheReceiversMemory) {
  const ReservedPort nowhere;
  const Cluster cluster(
      {WorkerSpec(),
       {{"--advertise=" + nowhere.address(), "--memory_limit=4MiB"}}});
  std::vector<Tensor> sums(30);
  for (Tensor& sum : sums)
    sum = Sum(cluster.Ones(kMiB, 0).To(cluster.device(1)), {0}, true);
  EXPECT_THAT(Values<float>(Sum(Concat(sums))),
              testing::ElementsAre(30 * kMiB / 4));
}

TEST(Relay, ABurstToManyWorkersIsNotTakenForAClientThatStoppedReading) {
  if (kSanitized) GTEST_SKIP() << "too slow";
  const ReservedPort nowhere;
  const Cluster cluster(2, {"--advertise=" + nowhere.address()});
  cluster.Freeze(1);
  const Tensor late = cluster.Ones(64 * kKiB, 1).To(cluster.device(0));
  std::vector<Tensor> copies;
  for (int task = 0; task < 12; ++task) {
    const Device target =
        cluster.session().AddWorker(cluster.address(0))->back();
    for (int i = 0; i < 250; ++i) copies.push_back(late.To(target));
  }
  cluster.Thaw(1);
  for (const Tensor& copy : copies) ASSERT_OK(copy.Wait(kPatience));
}

TEST(Relay, StartsWhenAPeerGoesSilentAndStopsWhenItIsBack) {
  const Cluster cluster = Cluster::Proxied(2, {ShortLeaseFlag()});
  const auto direct_bytes_after_a_move = [&](int64_t bytes) {
    EXPECT_OK(cluster.Ones(bytes, 0).To(cluster.device(1)).Wait(kPatience));
    return cluster.stats(1).bytes_from_peers;
  };
  ASSERT_EQ(direct_bytes_after_a_move(4), 4);
  cluster.from_peers(1).Allow(Proxy::kRequests, 0);
  EXPECT_EQ(direct_bytes_after_a_move(4), 4);
  EXPECT_EQ(direct_bytes_after_a_move(kMiB), 4);
  cluster.from_peers(1).Allow(Proxy::kRequests, -1);
  EXPECT_TRUE(Eventually([&] { return direct_bytes_after_a_move(4) > 4; }));
}

TEST(Relay, ADeadWorkerIsNoReasonToWarn) {
  Warnings warnings;
  Cluster cluster(2);
  cluster.Kill(1);
  EXPECT_ERROR(cluster.Ones(4, 0).To(cluster.device(1)).Wait(kPatience),
               Code::kUnavailable, cluster.address(1));
  EXPECT_THAT(warnings.about_relays(), testing::IsEmpty());
}

}  // namespace
}  // namespace farhand::internal
