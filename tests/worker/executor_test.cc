#include "worker/execution/executor.h"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/cpu/host_allocator.h"
#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

// Runs `body` when it starts, and holds its memory until told to finish.
class FakeTask final : public Task {
 public:
  FakeTask(Needs needs, int64_t bytes, std::function<void(FakeTask&)> body)
      : Task(Credit::ForOp(1), std::move(needs)),
        bytes_(bytes),
        body_(std::move(body)) {}

  using Task::Finish;
  using Task::InheritedError;
  using Task::reservation;

 private:
  int64_t BytesNeeded() const override { return bytes_; }
  std::string Name() const override { return "a fake"; }
  void Start() override { std::exchange(body_, nullptr)(*this); }

  const int64_t bytes_;
  std::function<void(FakeTask&)> body_;
};

class ExecutorTest : public testing::Test {
 protected:
  static HandlePtr NewHandle() {
    return std::make_shared<TensorHandle>(HandleId(1), TensorSpec{.shape = {0}},
                                          nullptr);
  }

  void Submit(Task::Needs needs, int64_t bytes = 0) {
    executor_.Submit(std::make_unique<FakeTask>(
        std::move(needs), bytes,
        [this, index = started_.size()](FakeTask& task) {
          started_[index] = &task;
        }));
    started_.push_back(nullptr);
    executor_.Advance();
  }
  void SubmitNeeding(int64_t bytes) { Submit({.memory = pool_.get()}, bytes); }

  void Finish(size_t index) {
    started_[index]->Finish();
    executor_.Advance();
  }

  void Tick(int count) {
    for (int i = 0; i < count; ++i) {
      executor_.Tick();
      executor_.EndTurn();
    }
  }

  // A character for each task.
  std::string Started() const {
    std::string marks;
    for (const FakeTask* task : started_) marks += task != nullptr ? 'x' : '.';
    return marks;
  }

  const std::shared_ptr<MemoryPool> pool_ =
      std::make_shared<MemoryPool>(std::make_unique<HostAllocator>(0), 1600);
  Executor executor_;
  std::vector<FakeTask*> started_;
};

TEST_F(ExecutorTest, ATaskThatWaitsHoldsUpNeitherOthersNorTheirCredit) {
  const HandlePtr input = NewHandle();
  Submit({.inputs = {input, input}});
  Submit({});
  EXPECT_EQ(Started(), ".x");
  Finish(1);
  EXPECT_EQ(executor_.finished().ops, 1);
  input->Fail(absl::InternalError("root cause"));
  executor_.Advance();
  ASSERT_EQ(Started(), "xx");
  EXPECT_ERROR(started_[0]->InheritedError(), Code::kInternal, "root cause");
}

TEST_F(ExecutorTest, OnlyTheOldestFailsForLackOfMemory) {
  SubmitNeeding(900);
  SubmitNeeding(1500);
  SubmitNeeding(1601);  // It can never fit, so it need not wait.
  EXPECT_EQ(Started(), "x.x");
  EXPECT_ERROR(started_[2]->reservation(), Code::kResourceExhausted, "needs");
  Finish(0);
  ASSERT_EQ(Started(), "xxx");
  EXPECT_OK(started_[1]->reservation());
}

TEST_F(ExecutorTest, ATaskThatWaitsForAnInputHoldsNoMemory) {
  const HandlePtr input = NewHandle();
  Submit({.inputs = {input}, .memory = pool_.get()}, 1000);
  EXPECT_EQ(pool_->bytes_in_use(), 0);
  SubmitNeeding(10);
  EXPECT_EQ(Started(), ".x");
  input->SetValue({});
  executor_.Advance();
  EXPECT_EQ(pool_->bytes_in_use(), 1010);
}

TEST_F(ExecutorTest, CapsWhatIsReservedEarlyAtASixteenth) {
  SubmitNeeding(500);
  for (int i = 0; i < 3; ++i) SubmitNeeding(50);
  EXPECT_EQ(Started(), "xxx.");
  Finish(1);
  EXPECT_EQ(Started(), "xxxx");
}

TEST_F(ExecutorTest, AnotherSessionsEarlyMemoryTakesNoRoomFromATaskInTurn) {
  const std::optional<Reservation> early = pool_->TryReserveEarly(100, 100);
  SubmitNeeding(1600);
  ASSERT_EQ(Started(), "x");
  EXPECT_OK(started_[0]->reservation());
}

TEST_F(ExecutorTest, WaitsForAnOvertakersMemoryButNotForEver) {
  const std::optional<Reservation> early = pool_->TryReserveEarly(800, 1600);
  SubmitNeeding(1200);
  Tick(MemoryAdmission::kMostTicksInTurn - 1);
  EXPECT_EQ(Started(), ".");
  Tick(1);
  ASSERT_EQ(Started(), "x");
  EXPECT_ERROR(started_[0]->reservation(), Code::kResourceExhausted, "needs");
}

TEST_F(ExecutorTest, AReleaseJustAfterAnOpMakesRoomForIt) {
  std::optional<Reservation> old_value = pool_->TryReserve(1000);
  SubmitNeeding(1000);
  Tick(1);
  EXPECT_EQ(Started(), ".");
  old_value.reset();
  executor_.Advance();
  ASSERT_EQ(Started(), "x");
  EXPECT_OK(started_[0]->reservation());
}

TEST_F(ExecutorTest, ATaskWithoutRoomFailsOnceSomebodyWaits) {
  const std::optional<Reservation> held = pool_->TryReserve(1000);
  SubmitNeeding(1000);
  Submit({.demand = Demand::kCaller});
  ASSERT_EQ(Started(), "xx");
  EXPECT_ERROR(started_[0]->reservation(), Code::kResourceExhausted, "needs");
}

TEST_F(ExecutorTest, OnlyWantedWorkOvertakesAndOnlyAfterAStall) {
  Submit({});
  SubmitNeeding(400);
  Submit({.memory = pool_.get(), .demand = Demand::kCaller}, 400);
  Tick(MemoryAdmission::kStalledTicks - 1);
  EXPECT_EQ(Started(), "x..");
  Tick(1);
  EXPECT_EQ(Started(), "x.x");
}

TEST_F(ExecutorTest, ABarrierWaitsForEarlierTasksButHoldsUpNoLaterOne) {
  Submit({});
  Submit({.be_oldest = true});
  Submit({});
  EXPECT_EQ(Started(), "x.x");
  Finish(0);
  EXPECT_EQ(Started(), "xxx");
}

TEST_F(ExecutorTest, AChainOfAMillionRunsInTurnsAndOffTheStack) {
  constexpr int kLength = kSanitized ? 100'000 : 1'000'000;
  const HandlePtr first = NewHandle();
  HandlePtr last = first;
  for (int i = 0; i < kLength; ++i) {
    const HandlePtr output = NewHandle();
    executor_.Submit(std::make_unique<FakeTask>(Task::Needs{.inputs = {last}},
                                                0, [output](FakeTask& task) {
                                                  output->SetValue({});
                                                  task.Finish();
                                                }));
    last = output;
  }
  first->SetValue({});
  int turns = 1;
  for (; !executor_.Advance(); ++turns) executor_.BeginTurn();
  EXPECT_FALSE(last->pending());
  EXPECT_EQ(executor_.num_tasks(), 0);
  EXPECT_GT(turns, kLength / 10'000);
}

}  // namespace
}  // namespace farhand::internal
