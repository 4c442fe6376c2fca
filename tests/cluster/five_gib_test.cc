#include "tests/cluster/large_transfer.h"

namespace farhand::internal {
namespace {

// Needs 16 GiB of memory.
TEST(Transfer, FiveGiBKeepTheirBitsWhileSmallOpsGoOn) {
  MoveLargeTensor(int64_t{5} << 30);
}

}  // namespace
}  // namespace farhand::internal
