#include "device/device_resources_manager.h"

#include <atomic>
#include <memory>
#include <set>
#include <thread>
#include <vector>

#include "device/cpu/cpu_backend.h"
#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

// What a test sees of, and does to, one device.
struct Probe {
  std::atomic<int> allocators = 0;
  std::atomic<int> streams = 0;
  std::atomic<int64_t> initial_bytes = -1;
  std::atomic<int64_t> allocated = 0;
  Completion building;
  std::unique_ptr<Completion> may_build;
};

class ProbedBackend final : public DeviceBackend {
 public:
  explicit ProbedBackend(Probe& probe) : probe_(probe) {}

  const DeviceFacts& facts() const override { return cpu_->facts(); }
  void Shutdown() override { cpu_->Shutdown(); }

  absl::StatusOr<std::unique_ptr<Allocator>> CreateAllocator(
      int64_t initial_bytes, int64_t max_bytes) override {
    ++probe_.allocators;
    probe_.initial_bytes = initial_bytes;
    probe_.building.Finish();
    if (probe_.may_build != nullptr)
      FARHAND_RETURN_IF_ERROR(probe_.may_build->Wait(Soon()));
    return std::make_unique<Counting>(
        probe_, *cpu_->CreateAllocator(initial_bytes, max_bytes));
  }

  absl::StatusOr<std::shared_ptr<Stream>> CreateStream() override {
    ++probe_.streams;
    return cpu_->CreateStream();
  }

 private:
  struct Counting final : Allocator {
    Counting(Probe& probe, std::unique_ptr<Allocator> real)
        : probe(probe), real(std::move(real)) {}
    absl::StatusOr<std::byte*> Allocate(int64_t bytes) override {
      probe.allocated += bytes;
      return real->Allocate(bytes);
    }
    void Free(std::byte* data, int64_t bytes) override {
      probe.allocated -= bytes;
      real->Free(data, bytes);
    }

    Probe& probe;
    std::unique_ptr<Allocator> real;
  };

  Probe& probe_;
  const std::unique_ptr<DeviceBackend> cpu_ = NewCpuBackend(1);
};

class ManagerTest : public testing::Test {
 protected:
  absl::StatusOr<std::unique_ptr<DeviceResourcesManager>> Create(
      const DeviceOptions& options = {}) {
    std::vector<std::unique_ptr<DeviceBackend>> backends;
    backends.push_back(std::make_unique<ProbedBackend>(first_));
    backends.push_back(std::make_unique<ProbedBackend>(second_));
    return DeviceResourcesManager::Create(std::move(backends), options);
  }

  Probe first_;
  Probe second_;
};

TEST_F(ManagerTest, ThreadsShareMemoryAndAreDealtStreamsAndPoolsInTurn) {
  const auto manager = *Create(
      {.streams_per_device = 3, .stream_pools = 2, .streams_per_pool = 4});
  std::vector<Stream*> streams;
  std::vector<StreamPool*> pools;
  std::set<MemoryPool*> memories;
  for (int i = 0; i < 6; ++i) {
    std::jthread([&] {
      DeviceResources* const resources = *manager->ForThisThread(0);
      EXPECT_EQ(*manager->ForThisThread(0), resources);
      streams.push_back(resources->stream().get());
      pools.push_back(resources->stream_pool());
      memories.insert(&resources->memory());
    }).join();
  }
  EXPECT_EQ(memories.size(), 1U);
  EXPECT_EQ(std::set(streams.begin(), streams.end()).size(), 3U);
  EXPECT_EQ(std::set(pools.begin(), pools.end()).size(), 2U);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(streams[i], streams[i + 3]);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(pools[i], pools[i + 2]);
  EXPECT_EQ(first_.streams, 3 + 2 * 4);

  std::set<Stream*> dealt;
  for (int i = 0; i < 8; ++i)
    dealt.insert((*manager->ForThisThread(0))->NextStream().get());
  EXPECT_EQ(dealt.size(), 4U);
}

TEST_F(ManagerTest, WithNoPoolsWorkGoesToTheThreadsStream) {
  const auto manager = *Create({.stream_pools = 0});
  const DeviceResources* const resources = *manager->ForThisThread(0);
  EXPECT_EQ(resources->NextStream(), resources->stream());
}

TEST_F(ManagerTest, EachThreadAndDeviceHasAWorkspaceOfItsOwn) {
  const auto manager = *Create();
  std::byte* const mine = *(*manager->ForThisThread(0))->Workspace(100);
  EXPECT_NE(*(*manager->ForThisThread(1))->Workspace(100), mine);
  std::jthread([&] {
    EXPECT_NE(*(*manager->ForThisThread(0))->Workspace(100), mine);
  }).join();
}

TEST_F(ManagerTest, MemorySettingsTakeEffect) {
  const auto manager = *Create({.initial_memory = 1 << 20,
                                .memory_limit = 2 << 20,
                                .workspace_limit = 1 << 16});
  DeviceResources* const resources = *manager->ForThisThread(0);
  EXPECT_EQ(first_.initial_bytes, 1 << 20);
  EXPECT_OK(resources->memory().Allocate(2 << 20));
  EXPECT_ERROR(resources->memory().Allocate((2 << 20) + 1),
               Code::kResourceExhausted);
  EXPECT_OK(resources->Workspace(1 << 16));
  EXPECT_ERROR(resources->Workspace((1 << 16) + 1), Code::kResourceExhausted,
               "workspace");
}

TEST_F(ManagerTest, RefusesBadSettingsByName) {
  EXPECT_ERROR(Create({.streams_per_device = 0}), Code::kInvalidArgument,
               "streams_per_device");
  EXPECT_ERROR(Create({.stream_pools = -1}), Code::kInvalidArgument,
               "stream_pools");
  EXPECT_ERROR(Create({.streams_per_pool = 0}), Code::kInvalidArgument,
               "streams_per_pool");
  EXPECT_ERROR(Create({.initial_memory = 2, .memory_limit = 1}),
               Code::kInvalidArgument, "initial_memory");
  EXPECT_ERROR(Create({.memory_limit = 0}), Code::kInvalidArgument,
               "memory_limit");
  EXPECT_ERROR(Create({.workspace_limit = 1}), Code::kInvalidArgument,
               "workspace_limit");
}

TEST_F(ManagerTest, RefusesABadDeviceId) {
  EXPECT_ERROR((*Create())->ForThisThread(2), Code::kInvalidArgument,
               "no device 2");
}

TEST_F(ManagerTest, BuildsADeviceOnceOnFirstUseWithoutBlockingOthers) {
  first_.may_build = std::make_unique<Completion>();
  const auto manager = *Create();
  EXPECT_EQ(first_.allocators, 0);
  std::jthread users([&] {
    InThreads(4, [&](int) { EXPECT_OK(manager->ForThisThread(0)); });
  });
  ASSERT_OK(first_.building.Wait(Soon()));
  EXPECT_OK(manager->ForThisThread(1));
  first_.may_build->Finish();
  users.join();
  EXPECT_EQ(first_.allocators, 1);
}

TEST_F(ManagerTest, TakesNoLockAfterAThreadsFirstCall) {
  const auto manager = *Create();
  const int64_t at_first = this_thread_state.locks_taken;
  ASSERT_OK(manager->ForThisThread(0));
  const int64_t after_first = this_thread_state.locks_taken;
  ASSERT_OK(manager->ForThisThread(0));
  EXPECT_GT(after_first, at_first);
  EXPECT_EQ(this_thread_state.locks_taken, after_first);
}

TEST_F(ManagerTest, AThreadsObjectsGoWhenItExits) {
  const auto manager = *Create();
  std::jthread([&] {
    EXPECT_OK((*manager->ForThisThread(0))->Workspace(100));
    EXPECT_EQ(first_.allocated, 100);
  }).join();
  EXPECT_EQ(first_.allocated, 0);
}

TEST_F(ManagerTest, AThreadsObjectsGoWithTheManager) {
  auto manager = *Create();
  Completion used;
  Completion manager_gone;
  const std::jthread user([&] {
    used.Finish((*manager->ForThisThread(0))->Workspace(100).status());
    manager_gone.Wait().IgnoreError();
  });
  EXPECT_OK(used.Wait());
  manager.reset();
  EXPECT_EQ(first_.allocated, 0);
  manager_gone.Finish();
}

TEST_F(ManagerTest, ManagersAreIndependent) {
  for (int64_t limit = 1000; limit < 1004; ++limit) {
    const auto manager = *Create({.memory_limit = limit});
    const auto other = *Create({.memory_limit = 1});
    EXPECT_EQ((*manager->ForThisThread(0))->memory().limit(), limit);
    EXPECT_EQ((*other->ForThisThread(0))->memory().limit(), 1);
  }
}

}  // namespace
}  // namespace farhand::internal
