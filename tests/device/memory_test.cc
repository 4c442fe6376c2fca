#include <cstring>
#include <memory>
#include <random>
#include <vector>

#include "device/cpu/cpu_backend.h"
#include "device/cpu/host_allocator.h"
#include "device/memory_pool.h"
#include "device/stream.h"
#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

std::shared_ptr<MemoryPool> NewPool(int64_t limit) {
  return std::make_shared<MemoryPool>(std::make_unique<HostAllocator>(0),
                                      limit);
}

TEST(MemoryPool, CountsReservationsAndBuffersAlike) {
  const auto pool = NewPool(1024);
  Reservation claim = pool->TryReserve(1000).value_or(Reservation());
  EXPECT_ERROR(pool->Allocate(100), Code::kResourceExhausted,
               "needs 100 B, 1000 B of 1.0 KiB in use");
  ASSERT_OK_AND_ASSIGN(BufferPtr buffer, claim.Allocate(600));
  EXPECT_EQ(pool->bytes_in_use(), 1000);
  claim = Reservation();
  EXPECT_EQ(pool->bytes_in_use(), 600);
  buffer.reset();
  EXPECT_EQ(pool->bytes_in_use(), 0);
}

TEST(MemoryPool, AReservationGrowsOnlyIfItFits) {
  const auto pool = NewPool(1024);
  Reservation claim = pool->ClaimForAnotherProcess();
  EXPECT_TRUE(claim.TryResize(1000));
  EXPECT_FALSE(claim.TryResize(1025));
  EXPECT_EQ(pool->bytes_in_use(), 1000);
  EXPECT_TRUE(claim.TryResize(10));
  EXPECT_EQ(pool->bytes_in_use(), 10);
  claim = Reservation();
  EXPECT_EQ(pool->bytes_in_use(), 0);
}

TEST(MemoryPoolDeathTest, FreeingATensorUnderALockAborts) {
  BufferPtr buffer = *NewPool(8)->Allocate(8);
  Mutex mu;
  EXPECT_DEATH(
      {
        MutexLock lock(mu);
        buffer.reset();
      },
      "freeing a tensor while holding a mutex");
}

TEST(HostAllocator, SplitsAndRejoinsPrefilledPages) {
  HostAllocator allocator(4 << 20);
  ASSERT_OK(allocator.Prefill(4 << 20));
  std::byte* const first = *allocator.Allocate(1 << 20);
  std::byte* const second = *allocator.Allocate(2 << 20);
  EXPECT_EQ(allocator.idle_bytes(), 1 << 20);
  allocator.Free(first, 1 << 20);
  allocator.Free(second, 2 << 20);
  EXPECT_EQ(*allocator.Allocate(4 << 20), first);
  EXPECT_EQ(allocator.idle_bytes(), 0);
  allocator.Free(first, 4 << 20);
}

TEST(HostAllocator, NeverOverlapsBlocksOrKeepsTooMuch) {
  HostAllocator allocator(3 << 20);
  std::mt19937 random(1);
  std::vector<absl::Span<std::byte>> blocks(8);
  for (int step = 0; step < 500; ++step) {
    const size_t slot = random() % blocks.size();
    absl::Span<std::byte>& block = blocks[slot];
    if (!block.empty()) {
      for (size_t i = 0; i < block.size(); i += 4096)
        ASSERT_EQ(block[i], static_cast<std::byte>(slot));
      allocator.Free(block.data(), std::ssize(block));
    }
    ASSERT_LE(allocator.idle_bytes(), 3 << 20);
    const int size = std::uniform_int_distribution(1, 2 << 20)(random);
    block = absl::MakeSpan(*allocator.Allocate(size), size);
    std::memset(block.data(), static_cast<int>(slot), size);
  }
  for (const auto block : blocks)
    allocator.Free(block.data(), std::ssize(block));
}

TEST(HostAllocator, ReportsWhatTheSystemRefuses) {
  EXPECT_ERROR(HostAllocator(0).Allocate(int64_t{1} << 60),
               Code::kResourceExhausted, "system refused");
}

absl::Status DoNothing(Launch* /*launch*/) { return absl::OkStatus(); }

class StreamTest : public testing::Test {
 protected:
  Completion gate_;
  const std::unique_ptr<DeviceBackend> backend_ = NewCpuBackend(2);
  const std::shared_ptr<Stream> producer_ = *backend_->CreateStream();
  const std::shared_ptr<Stream> consumer_ = *backend_->CreateStream();
};

TEST_F(StreamTest, WorkOnAnotherStreamIsWaitedForWithoutAThread) {
  int data = 0;
  const FillingPtr filled = producer_->Launch({.run = [&](Launch*) {
    absl::Status opened = gate_.Wait(Soon());
    data = 42;
    return opened;
  }});
  std::vector<int> seen;
  const auto note = [&](int value) {
    seen.push_back(value);
    return absl::OkStatus();
  };
  consumer_->Launch(
      {.reads = {filled}, .run = [&](Launch*) { return note(data); }});
  const auto last =
      consumer_->Launch({.run = [&](Launch*) { return note(0); }});

  // The waiting stream holds no thread: a third one gets the pool's other.
  EXPECT_OK(
      (*backend_->CreateStream())->Launch({.run = DoNothing})->Wait(Soon()));
  EXPECT_FALSE(last->resolved());
  gate_.Finish();
  ASSERT_OK(last->Wait(Soon()));
  EXPECT_THAT(seen, testing::ElementsAre(42, 0));
}

TEST_F(StreamTest, WorkInheritsTheFailureOfWhatItReads) {
  const FillingPtr filled = producer_->Launch(
      {.run = [](Launch*) { return absl::InternalError("root cause"); }});
  EXPECT_ERROR(
      consumer_->Launch({.reads = {filled}, .run = DoNothing})->Wait(Soon()),
      Code::kInternal, "root cause");
  EXPECT_OK(consumer_->Launch({.run = DoNothing})->Wait(Soon()));
}

TEST_F(StreamTest, ARefusalIsPassedOnAndKeepsNoEarlierWorkAlive) {
  const auto overwrite = [&](FillingPtr last, const absl::Status& outcome) {
    return producer_->Launch(
        {.run = [outcome](Launch*) { return outcome; },
         .refuse = [](const absl::Status&) { return absl::AbortedError("no"); },
         .overwrites = std::move(last)});
  };
  FillingPtr filled = producer_->Launch({.run = DoNothing});
  const std::weak_ptr<Filling> first = filled;
  filled = overwrite(std::move(filled), absl::InternalError("bad"));
  filled = overwrite(std::move(filled), absl::OkStatus());
  EXPECT_ERROR(filled->Wait(Soon()), Code::kAborted, "no");
  EXPECT_TRUE(filled->refused());
  EXPECT_TRUE(first.expired());

  filled = producer_->Launch(
      {.run = [](Launch*) { return absl::InternalError("lost"); }});
  filled = overwrite(std::move(filled), absl::OkStatus());
  EXPECT_ERROR(filled->Wait(Soon()), Code::kInternal, "lost");
  EXPECT_FALSE(filled->refused());
}

}  // namespace
}  // namespace farhand::internal
