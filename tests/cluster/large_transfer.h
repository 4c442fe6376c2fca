#ifndef FARHAND_TESTS_CLUSTER_LARGE_TRANSFER_H_
#define FARHAND_TESTS_CLUSTER_LARGE_TRANSFER_H_

#include <algorithm>
#include <atomic>
#include <iostream>
#include <thread>
#include <vector>

#include "tests/support/cluster.h"

namespace farhand::internal {

// Uploads, moves and fetches `bytes`, while another thread runs small ops on
// both workers. It prints how long those took, but asserts only that they went
// on.
inline void MoveLargeTensor(int64_t bytes) {
  const Cluster cluster(2);
  const HostTensor host = RandomBits(DType::kUInt8, {bytes}, 1);
  std::vector<absl::Duration> latencies;
  std::atomic<int64_t> small_ops = 0;
  std::jthread prober([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++small_ops) {
      const absl::Time start = absl::Now();
      EXPECT_OK(cluster.Ones(64, small_ops % 2).Fetch(kPatience));
      latencies.push_back(absl::Now() - start);
    }
  });
  ASSERT_TRUE(Eventually([&] { return small_ops > 0; }));
  const auto expect_small_ops_during = [&](const char* step, const auto& work) {
    const int64_t before = small_ops;
    work();
    EXPECT_GT(small_ops, before + 2) << step;
  };

  Tensor tensor;
  absl::StatusOr<HostTensor> fetched;
  expect_small_ops_during("upload", [&] {
    tensor = cluster.session().Upload(host, cluster.device(0));
  });
  expect_small_ops_during("move", [&] {
    EXPECT_OK((tensor = tensor.To(cluster.device(1))).Wait());
  });
  expect_small_ops_during("fetch", [&] { fetched = tensor.Fetch(); });
  prober = {};
  EXPECT_TRUE(Same(fetched, host));

  std::ranges::sort(latencies);
  std::cout << latencies.size() << " small ops: median "
            << latencies[latencies.size() / 2] << ", 99th percentile "
            << latencies[latencies.size() * 99 / 100] << ", slowest "
            << latencies.back() << '\n';
}

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_CLUSTER_LARGE_TRANSFER_H_
