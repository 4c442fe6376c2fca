// CUB has other code and other tunings for each architecture. BUILD gives this
// test's GPUs the lowest compute capability that Farhand supports.

#include "ops/registry.h"
#include "tests/cuda/on_stand_in.h"
#include "tests/support/cuda/stand_in.h"

namespace farhand::internal {
namespace {

using OldestGpu = OnStandIn;

TEST_F(OldestGpu, SortsAgreeWithTheCpu) {
  ASSERT_EQ(stand_in::GetSettings().capability, 75);
  ASSERT_OK_AND_ASSIGN(const OpDef* const argsort, FindOp("argsort"));
  EXPECT_OK(CheckSomeOps(subject(), {argsort}, Effort::kAllButLarge));
}

}  // namespace
}  // namespace farhand::internal
