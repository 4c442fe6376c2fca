#include "tests/cluster/random_program.h"

namespace farhand::internal {
namespace {

TEST(RandomGraphs, MatchTheModelAndLeakNothing) {
  const Cluster cluster(3);
  for (uint32_t round = 0; round < (kSanitized ? 2 : 8); ++round) {
    InThreads(2, [&](int thread) {
      const uint32_t seed = 2 * round + thread;
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      RandomProgram(cluster, seed).Run(1000);
    });
    ASSERT_TRUE(HoldsNothing(cluster.session()));
  }
}

}  // namespace
}  // namespace farhand::internal
