#include "worker_cache/bulk/chunks.h"

#include <array>

#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

TEST(ChunkAssembler, AdoptsOnlyMemoryThatIsAlignedForAnyElement) {
  alignas(double) const std::array<std::byte, 1032> memory = {};
  for (const int start : {0, 1, 4, 8}) {
    v1::Chunk chunk;
    chunk.set_data(BorrowBytes(memory.data() + start, 1024, nullptr));
    EXPECT_EQ(ChunkAssembler(1024).TryAdopt(chunk, [] { return nullptr; }),
              start % 8 == 0)
        << start;
  }
}

}  // namespace
}  // namespace farhand::internal
