// CUB has other code and other tunings for each architecture. BUILD gives this
// test's GPUs the lowest compute capability that Farhand supports.

#include <vector>

#include "ops/registry.h"
#include "tests/cuda/on_stand_in.h"
#include "tests/support/cuda/stand_in.h"

namespace farhand::internal {
namespace {

using OldestGpu = OnStandIn;

TEST_F(OldestGpu, SortsAndScansAgreeWithTheCpu) {
  ASSERT_EQ(stand_in::GetSettings().capability, 75);
  std::vector<const OpDef*> ops;
  for (const OpDef& op : AllOps()) {
    if (op.name == "argsort" || op.name.starts_with("cumulative_"))
      ops.push_back(&op);
  }
  ASSERT_EQ(ops.size(), 3);
  EXPECT_OK(CheckSomeOps(subject(), ops, Effort::kAllButLarge));
}

}  // namespace
}  // namespace farhand::internal
