#include "worker_cache/bulk/pacer.h"

#include <numeric>
#include <thread>
#include <vector>

#include "absl/time/clock.h"
#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

using testing::ElementsAre;

class PacerTest : public testing::Test {
 protected:
  void Add(uint64_t count) {
    for (uint64_t offset = 0; offset < count; ++offset) {
      v1::Chunk chunk;
      chunk.set_offset(offset);
      pacer_.Add(std::move(chunk));
    }
  }

  std::vector<uint64_t> sent_;
  Pacer pacer_{
      [this](const v1::Chunk& chunk) { sent_.push_back(chunk.offset()); },
      /*stripes=*/1};
};

TEST_F(PacerTest, HoldsChunksBackUntilEarlierOnesAreConfirmed) {
  Add(1000);
  EXPECT_THAT(sent_, ElementsAre(0, 1));
  pacer_.Confirm();
  EXPECT_GT(sent_.size(), 2U);
}

TEST_F(PacerTest, FillsALongLink) {
  pacer_.Expect(absl::Milliseconds(30));
  Add(1000);
  EXPECT_GE(sent_.size(), 64U);
  EXPECT_LT(sent_.size(), 256U);
}

TEST_F(PacerTest, DoesNotTakeASlowReceiverForALongLink) {
  pacer_.Expect(absl::Microseconds(100));
  Add(1000);
  absl::SleepFor(absl::Milliseconds(20));
  pacer_.Confirm();
  EXPECT_LE(sent_.size(), 6U);
}

TEST_F(PacerTest, TellsWhenTheLastChunkHasBeenSent) {
  Add(3);
  std::vector<size_t> sent_when_told;
  pacer_.WhenAllSent([&] { sent_when_told.push_back(sent_.size()); });
  EXPECT_THAT(sent_when_told, testing::IsEmpty());
  for (int i = 0; i < 3; ++i) pacer_.Confirm();
  EXPECT_THAT(sent_when_told, ElementsAre(3));
}

TEST_F(PacerTest, SendsNothingOnceStopped) {
  Add(3);
  pacer_.Stop();
  for (int i = 0; i < 5; ++i) pacer_.Confirm();
  Add(1);
  EXPECT_THAT(sent_, ElementsAre(0, 1));
}

TEST_F(PacerTest, KeepsTheOrderWhileAnotherThreadConfirms) {
  std::vector<uint64_t> all(2000);
  std::iota(all.begin(), all.end(), 0);
  {
    const std::jthread confirmer([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) pacer_.Confirm();
    });
    Add(all.size());
  }
  for (size_t i = 0; i < all.size(); ++i) pacer_.Confirm();
  EXPECT_EQ(sent_, all);
}

}  // namespace
}  // namespace farhand::internal
