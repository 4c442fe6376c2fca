#include "client/stream/batch_queue.h"

#include <cmath>

#include "ops/registry.h"
#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

// How many words the next batch has; 0 if none is due.
int TakeWords(BatchQueue& queue) {
  return queue.TakeDue().value_or(v1::RunRequest()).entries_size();
}

TEST(BatchQueue, SendsAtOnceUntilTwoAreUnacknowledgedThenPilesUp) {
  BatchQueue queue;
  EXPECT_FALSE(queue.HasDue());
  for (const int expected : {2, 2, 0, 0, 0}) {
    queue.Append(v1::RELEASE, {1});
    EXPECT_EQ(TakeWords(queue), expected);
  }
  queue.Acknowledge(1);
  EXPECT_EQ(TakeWords(queue), 6);

  queue.Append(v1::WATCH, {1});
  EXPECT_FALSE(queue.HasDue());
  queue.Seal();
  EXPECT_EQ(queue.TakeDue().value_or(v1::RunRequest()).sequence(), 4U);
}

TEST(BatchQueue, RestsAfterPyTorchOpsAndHoldsBackNothingElse) {
  BatchQueue queue;
  const auto is_due_after_op = [&] {
    queue.Acknowledge(UINT64_MAX);
    queue.AppendTorch(v1::TORCH, "op", "", {0, 0});
    return queue.TakeDue().has_value();
  };
  EXPECT_TRUE(is_due_after_op());
  EXPECT_TRUE(queue.TakeNewRest());
  EXPECT_FALSE(is_due_after_op());
  queue.Append(v1::SEND, {1, 1, 1});
  EXPECT_EQ(queue.TakeDue().value_or(v1::RunRequest()).torch(), "op");
  EXPECT_FALSE(queue.TakeNewRest());

  EXPECT_FALSE(is_due_after_op());
  queue.Seal();
  EXPECT_TRUE(queue.TakeDue().has_value());
  queue.EndRest();
  EXPECT_TRUE(is_due_after_op());
}

TEST(BatchQueue, NoBatchOutgrowsAMessage) {
  BatchQueue queue;
  for (int i = 0; i < 100'000; ++i) queue.Append(v1::RELEASE, {UINT64_MAX});
  queue.Seal();
  int words = 0;
  while (const auto batch = queue.TakeDue()) {
    EXPECT_LT(batch->ByteSizeLong(), 256U << 10);
    words += batch->entries_size();
  }
  EXPECT_EQ(words, 200'000);
}

TEST(BatchQueue, InternsSignaturesByBitsInABoundedTable) {
  BatchQueue queue;
  const auto intern = [&](double value) {
    return queue.Intern(SignatureKey(**FindOp("fill"), 0, {{"value", value}}));
  };
  EXPECT_EQ(intern(NAN), intern(NAN));
  EXPECT_NE(intern(0.0), intern(-0.0));
  for (int i = 0; i < 10'000; ++i) ASSERT_LT(intern(i), kSignatureSlots);
}

}  // namespace
}  // namespace farhand::internal
