// The stand-in for the CUDA runtime: it must show the mistakes that stand_in.h
// says it shows, or the tests that run on it prove less than they seem to.

#include "tests/support/cuda/stand_in.h"

#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "tests/support/matchers.h"

namespace farhand::internal::stand_in {
namespace {

constexpr int64_t kMiB = 1 << 20;

#define EXPECT_CUDA(call) EXPECT_EQ(call, cudaSuccess)

// A pool, two streams and an event on one GPU.
struct Gpu {
  explicit Gpu(int ordinal) {
    EXPECT_CUDA(cudaSetDevice(ordinal));
    const cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {cudaMemLocationTypeDevice, ordinal}};
    EXPECT_CUDA(cudaMemPoolCreate(&pool, &properties));
    EXPECT_CUDA(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    EXPECT_CUDA(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    EXPECT_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  }

  // On the first stream.
  void* Allocate(int64_t bytes) const {
    void* block = nullptr;
    EXPECT_CUDA(cudaMallocFromPoolAsync(&block, bytes, pool, first));
    return block;
  }

  int Read(const void* block) const {
    char byte = 0;
    EXPECT_CUDA(cudaMemcpyAsync(&byte, block, 1, cudaMemcpyDefault, first));
    return byte;
  }

  uint64_t Reserved() const {
    uint64_t bytes = 0;
    EXPECT_CUDA(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent,
                                        &bytes));
    return bytes;
  }

  cudaMemPool_t pool = nullptr;
  cudaStream_t first = nullptr;
  cudaStream_t second = nullptr;
  cudaEvent_t event = nullptr;
};

class StandIn : public testing::Test {
 protected:
  ~StandIn() override { SetSettings(original_); }

  // A fault is permanent, so `mistake` runs in a child process.
  template <typename Mistake>
  void ExpectFault(const char* message, Mistake mistake) {
    const auto run = [&] {
      mistake();
      (void)cudaStreamSynchronize(gpu.first);
      (void)cudaStreamSynchronize(gpu.second);
      (void)cudaGetLastError();
      const bool sticks = cudaEventQuery(gpu.event) == cudaErrorIllegalAddress;
      std::_Exit(sticks ? 0 : 1);
    };
    EXPECT_EXIT(run(), testing::ExitedWithCode(0), message);
  }

  const Gpu gpu{0};

 private:
  const Settings original_ = GetSettings();
};

TEST_F(StandIn, RunsOnlyTheWorkThatSomethingWaitsFor) {
  char* flags = nullptr;
  EXPECT_CUDA(cudaHostAlloc(reinterpret_cast<void**>(&flags), 2, 0));
  flags[0] = flags[1] = 0;
  EXPECT_CUDA(cudaMemsetAsync(&flags[0], 1, 1, gpu.first));
  EXPECT_CUDA(cudaEventRecord(gpu.event, gpu.first));
  EXPECT_CUDA(cudaMemsetAsync(&flags[1], 1, 1, gpu.first));
  EXPECT_CUDA(cudaStreamSynchronize(gpu.second));
  EXPECT_EQ(flags[0], 0);

  EXPECT_CUDA(cudaStreamWaitEvent(gpu.second, gpu.event, 0));
  EXPECT_CUDA(cudaStreamSynchronize(gpu.second));
  EXPECT_EQ(flags[0], 1);
  EXPECT_EQ(flags[1], 0);
}

TEST_F(StandIn, WorkIsNotReadyWhilePaused) {
  Set(&Settings::paused, true);
  EXPECT_CUDA(cudaMemsetAsync(gpu.Allocate(8), 0, 8, gpu.first));
  EXPECT_CUDA(cudaEventRecord(gpu.event, gpu.first));
  EXPECT_EQ(cudaEventQuery(gpu.event), cudaErrorNotReady);
  Set(&Settings::paused, false);
  EXPECT_CUDA(cudaEventQuery(gpu.event));
}

TEST_F(StandIn, TheHostCannotTouchDeviceMemory) {
  EXPECT_DEATH(*static_cast<volatile char*>(gpu.Allocate(8)) = 0, "");
}

TEST_F(StandIn, AnEventOrAWaitMakesMemoryUsableOnAnotherStream) {
  void* const after_event = gpu.Allocate(8);
  EXPECT_CUDA(cudaEventRecord(gpu.event, gpu.first));
  EXPECT_CUDA(cudaStreamWaitEvent(gpu.second, gpu.event, 0));
  EXPECT_CUDA(cudaMemsetAsync(after_event, 0, 8, gpu.second));
  void* const after_wait = gpu.Allocate(8);
  EXPECT_CUDA(cudaStreamSynchronize(gpu.first));
  EXPECT_CUDA(cudaMemsetAsync(after_wait, 0, 8, gpu.second));
  EXPECT_CUDA(cudaStreamSynchronize(gpu.second));
}

TEST_F(StandIn, MisusedMemoryIsAPermanentFault) {
  ExpectFault("after the memory's allocation", [&] {
    EXPECT_CUDA(cudaMemsetAsync(gpu.Allocate(8), 0, 8, gpu.second));
  });
  ExpectFault("out of bounds", [&] {
    EXPECT_CUDA(cudaMemsetAsync(gpu.Allocate(8), 0, 9, gpu.first));
  });
  ExpectFault("another GPU's", [&] {
    const Gpu peer(1);
    void* const block = peer.Allocate(8);
    EXPECT_CUDA(cudaStreamSynchronize(peer.first));
    EXPECT_CUDA(cudaMemsetAsync(block, 0, 8, gpu.first));
  });
  ExpectFault("was freed", [&] {
    void* const block = gpu.Allocate(8);
    EXPECT_CUDA(cudaFreeAsync(block, gpu.first));
    EXPECT_CUDA(cudaMemsetAsync(block, 0, 8, gpu.first));
  });
  ExpectFault("before the memory's release", [&] {
    void* const block = gpu.Allocate(8);
    EXPECT_CUDA(cudaStreamSynchronize(gpu.first));
    EXPECT_CUDA(cudaMemsetAsync(block, 0, 8, gpu.first));
    EXPECT_CUDA(cudaFreeAsync(block, gpu.second));
  });
}

TEST_F(StandIn, APoolGrowsInStepsAndKeepsMemoryUpToItsThreshold) {
  uint64_t threshold = 4 * kMiB;
  EXPECT_CUDA(cudaMemPoolSetAttribute(gpu.pool, cudaMemPoolAttrReleaseThreshold,
                                      &threshold));
  EXPECT_CUDA(cudaFreeAsync(gpu.Allocate(7 * kMiB), gpu.first));
  EXPECT_EQ(gpu.Reserved(), 8 * kMiB);
  EXPECT_CUDA(cudaStreamSynchronize(gpu.first));
  EXPECT_EQ(gpu.Reserved(), 4 * kMiB);
  EXPECT_CUDA(cudaMemPoolTrimTo(gpu.pool, 0));
  EXPECT_EQ(gpu.Reserved(), 0);
}

TEST_F(StandIn, AFullGpuReusesAQueuedReleaseOnlyOnItsOwnStream) {
  size_t free = 0;
  size_t total = 0;
  EXPECT_CUDA(cudaMemGetInfo(&free, &total));
  Set(&Settings::memory_of_others, static_cast<int64_t>(free) - 4 * kMiB);
  EXPECT_CUDA(cudaFreeAsync(gpu.Allocate(3 * kMiB), gpu.first));
  void* block = nullptr;
  EXPECT_EQ(cudaMallocFromPoolAsync(&block, 3 * kMiB, gpu.pool, gpu.second),
            cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
  EXPECT_NE(gpu.Allocate(3 * kMiB), nullptr);
}

TEST_F(StandIn, LossyPeersLoseOnlyDirectCopies) {
  Set(&Settings::lossy_peers, true);
  const Gpu peer(1);
  void* const from = peer.Allocate(1);
  void* const to = gpu.Allocate(1);
  const auto send = [&](int value) {
    EXPECT_CUDA(cudaMemsetAsync(from, value, 1, peer.first));
    EXPECT_CUDA(cudaStreamSynchronize(peer.first));
    EXPECT_CUDA(cudaMemcpyPeerAsync(to, 0, from, 1, 1, gpu.first));
    return gpu.Read(to);
  };
  EXPECT_EQ(send(1), 1);
  const cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 0},
                                    cudaMemAccessFlagsProtReadWrite};
  EXPECT_CUDA(cudaMemPoolSetAccess(peer.pool, &access, 1));
  EXPECT_EQ(send(2), 1);
}

TEST_F(StandIn, FailsTheCallsThatItIsAskedTo) {
  ResetCounters();
  FailNextCalls("cudaSetDevice", 1, cudaErrorDevicesUnavailable);
  EXPECT_EQ(cudaSetDevice(0), cudaErrorDevicesUnavailable);
  EXPECT_EQ(cudaSetDevice(0), cudaSuccess);
  EXPECT_EQ(Calls("cudaSetDevice"), 2);
}

TEST_F(StandIn, AnExclusiveGpuTakesOneContext) {
  Set(&Settings::gpus, 3);
  Set(&Settings::exclusive_folder, testing::TempDir());
  // This lock stands for another process's context.
  const int lock = open((testing::TempDir() + "/gpu2").c_str(),
                        O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  ASSERT_EQ(flock(lock, LOCK_EX), 0);
  EXPECT_EQ(cudaSetDevice(2), cudaErrorDevicesUnavailable);
  EXPECT_FALSE(HasContext(2));
  close(lock);
  EXPECT_EQ(cudaSetDevice(2), cudaSuccess);
  EXPECT_TRUE(HasContext(2));
}

}  // namespace
}  // namespace farhand::internal::stand_in
