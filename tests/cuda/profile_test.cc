// Profiles of the CUDA backend, in an embedded worker.

#include <cuda_runtime_api.h>

#include <string>
#include <vector>

#include "tests/cuda/on_stand_in.h"
#include "tests/support/cuda/stand_in.h"
#include "tests/support/traces.h"

namespace farhand::internal {
namespace {

class CudaProfile : public OnStandIn {
 protected:
  CudaProfile() { stand_in::ResetCounters(); }

  // Returns the events of three ops in a row.
  std::vector<ReadEvent> ProfileThreeAdds() const {
    const std::string path = testing::TempDir() + "trace.json";
    Tensor x = session.Fill({256}, 1, DType::kFloat32, gpu);
    Profile profile = Profile::Start(session, path).value();
    for (int i = 0; i < 3; ++i) x = x + x;
    EXPECT_OK(profile.Stop());
    EXPECT_OK((x + x).Wait(kPatience));
    return ReadTrace(path).All("add");
  }
};

TEST_F(CudaProfile, EachOpHasAPairOfEventsAndOnlyWhileItIsOn) {
  const std::vector<ReadEvent> adds = ProfileThreeAdds();
  ASSERT_EQ(adds.size(), 3);
  EXPECT_EQ(stand_in::Calls("cudaEventElapsedTime"), 3);
  EXPECT_EQ(stand_in::Calls("cudaEventSynchronize"), 0);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(adds[i].detail, "GPU:0");
    EXPECT_LT(adds[i].start, adds[i].end);
    EXPECT_LE(i > 0 ? adds[i - 1].end : 0, adds[i].start);
  }
}

TEST_F(CudaProfile, AFailedTimerFailsNoOp) {
  stand_in::FailNextCalls("cudaEventElapsedTime", 1, cudaErrorInvalidValue);
  const std::vector<ReadEvent> adds = ProfileThreeAdds();
  ASSERT_EQ(adds.size(), 3);
  EXPECT_FALSE(adds[0].failed);
}

}  // namespace
}  // namespace farhand::internal
