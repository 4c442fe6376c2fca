#include "worker/execution/overtaking.h"

#include <vector>

#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr int64_t kMiB = 1 << 20;

std::vector<size_t> Choose(const std::vector<PendingStep>& steps,
                           int64_t in_use = 0, bool window_is_full = false) {
  return ChooseOvertakers(
      steps, {{.limit = 800 * kMiB, .overdraft = 100 * kMiB, .in_use = in_use}},
      window_is_full);
}

TEST(Overtaking, ChoosesWhatIsWaitedForWithWhatItDependsOn) {
  EXPECT_THAT(Choose({{.busy = true},
                      {.memory = {200 * kMiB}},
                      {.memory = {200 * kMiB}},
                      {.memory = {200 * kMiB},
                       .producers = {1},
                       .demand = Demand::kCaller}}),
              ElementsAre(1, 3));
}

TEST(Overtaking, LeavesWhatDependsOnTheStalledStep) {
  EXPECT_THAT(Choose({{.busy = true},
                      {.memory = {200 * kMiB}},
                      {.producers = {0, 1}, .demand = Demand::kCaller}}),
              IsEmpty());
}

TEST(Overtaking, TakesOnlyFreeMemory) {
  const std::vector<PendingStep> steps = {
      {.busy = true}, {.memory = {300 * kMiB}, .demand = Demand::kCaller}};
  EXPECT_THAT(Choose(steps, /*in_use=*/500 * kMiB), ElementsAre(1));
  EXPECT_THAT(Choose(steps, /*in_use=*/501 * kMiB), IsEmpty());
}

TEST(Overtaking, MayBorrowAnEarlierStepsRoomButNotKeepIt) {
  // The first step's 700 MiB are released before the rest is issued.
  std::vector<PendingStep> steps = {
      {.memory = {700 * kMiB}, .released_after = 0, .busy = true},
      {.memory = {400 * kMiB}},
      {.memory = {8}, .producers = {1}, .demand = Demand::kCaller}};
  EXPECT_THAT(Choose(steps), IsEmpty());
  steps[1].released_after = 2;
  EXPECT_THAT(Choose(steps), ElementsAre(1, 2));
}

TEST(Overtaking, TransfersGoOneAtATimeAndNotToPileUp) {
  std::vector<PendingStep> steps = {
      {.busy = true},
      {.producers = {0}},
      {.memory = {200 * kMiB}, .demand = Demand::kTransfer},
      {.memory = {200 * kMiB}, .demand = Demand::kTransfer}};
  EXPECT_THAT(Choose(steps), ElementsAre(2));
  steps[1].early_bytes_held = 101 * kMiB;
  EXPECT_THAT(Choose(steps), IsEmpty());
}

TEST(Overtaking, ATinyTransferGoesThoughLargeOnesHavePiledUp) {
  EXPECT_THAT(Choose({{.busy = true},
                      {.producers = {0}, .early_bytes_held = 101 * kMiB},
                      {.memory = {32}},
                      {.producers = {2}, .demand = Demand::kTransfer}}),
              ElementsAre(2, 3));
}

TEST(Overtaking, AnyNumberOfTransfersWithoutRoomCannotHoldUpACaller) {
  std::vector<PendingStep> steps(
      100, {.memory = {500 * kMiB}, .demand = Demand::kTransfer});
  steps.front() = {.busy = true};
  steps.back() = {.memory = {50 * kMiB}, .demand = Demand::kCaller};
  EXPECT_THAT(Choose(steps, /*in_use=*/400 * kMiB), ElementsAre(99));
}

TEST(Overtaking, AFullWindowFreesOnlyWhatFeedsNoBlockedStep) {
  const std::vector<PendingStep> steps = {{.busy = true},
                                          {.memory = {200 * kMiB}},
                                          {.producers = {0, 1}},
                                          {.memory = {200 * kMiB}},
                                          {.producers = {3}}};
  EXPECT_THAT(Choose(steps), IsEmpty());
  EXPECT_THAT(Choose(steps, 0, /*window_is_full=*/true), ElementsAre(3, 4));
}

}  // namespace
}  // namespace farhand::internal
