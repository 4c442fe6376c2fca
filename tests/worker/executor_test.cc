#include "worker/execution/executor.h"

#include <functional>
#include <memory>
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

  // A character for each task.
  std::string Started() const {
    std::string marks;
    for (const FakeTask* task : started_) marks += task != nullptr ? 'x' : '.';
    return marks;
  }

  const std::shared_ptr<MemoryPool> pool_ =
      std::make_shared<MemoryPool>(std::make_unique<HostAllocator>(0), 100);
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

TEST_F(ExecutorTest, ReservesInIssueOrderAndFailsOnlyTheOldest) {
  SubmitNeeding(90);
  SubmitNeeding(20);
  SubmitNeeding(1);  // It would fit, but must not overtake.
  SubmitNeeding(101);
  EXPECT_EQ(Started(), "x...");
  Finish(0);
  ASSERT_EQ(Started(), "xxx.");
  EXPECT_OK(started_[1]->reservation());
  Finish(1);
  Finish(2);
  ASSERT_EQ(Started(), "xxxx");
  EXPECT_ERROR(started_[3]->reservation(), Code::kResourceExhausted,
               "needs 101 B");
}

TEST_F(ExecutorTest, CapsWhatIsReservedAheadOfTheOldest) {
  SubmitNeeding(50);
  for (int i = 0; i < 3; ++i) SubmitNeeding(10);
  EXPECT_EQ(Started(), "xxx.");
  Finish(1);
  EXPECT_EQ(Started(), "xxxx");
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
                                                  output->Confirm();
                                                  task.Finish();
                                                }));
    last = output;
  }
  first->Confirm();
  int turns = 1;
  for (; !executor_.Advance(); ++turns) executor_.BeginTurn();
  EXPECT_FALSE(last->pending());
  EXPECT_EQ(executor_.num_tasks(), 0);
  EXPECT_GT(turns, kLength / 10'000);
}

}  // namespace
}  // namespace farhand::internal
