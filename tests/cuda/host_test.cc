// What device/cuda/ must get right on real hosts, in an embedded worker.

#include <cuda_runtime_api.h>

#include <string_view>
#include <vector>

#include "base/errors.h"
#include "client/binding/binding.h"
#include "tests/support/cuda/stand_in.h"
#include "tests/support/tensors.h"
#include "tools/embedded.h"

namespace farhand::internal {
namespace {

using stand_in::Calls;
using stand_in::Settings;
using testing::Each;
using testing::ElementsAre;

class HostTest : public testing::Test {
 protected:
  HostTest() { stand_in::ResetCounters(); }
  ~HostTest() override { stand_in::SetSettings(settings_); }

  Tensor Ones(int64_t bytes) const {
    return session_.Fill({bytes / 4}, 1, DType::kFloat32, gpu_);
  }
  Tensor Matrix() const {
    return session_.Fill({2, 2}, 3, DType::kFloat32, gpu_);
  }
  // A new tensor, at no cost in interpreted instructions.
  static Tensor CopyOf(const Tensor& x) { return Cast(x, x.dtype()); }

  void LeaveFree(int64_t bytes) const {
    stand_in::Set(&Settings::memory_of_others, settings_.memory - bytes);
  }
  static void Pause(bool paused) { stand_in::Set(&Settings::paused, paused); }

  // How much work the driver has been given.
  static int64_t Queued() {
    return Calls("cudaLaunchKernelExC") + Calls("cudaMemcpyAsync");
  }
  static int64_t HostWaits() {
    return Calls("cudaStreamSynchronize") + Calls("cudaEventSynchronize") +
           Calls("cudaDeviceSynchronize");
  }

  const Settings settings_ = stand_in::GetSettings();
  const Session session_ = ConnectEmbedded().value();
  const Device gpu_ = session_.FindDevice("/gpu:0").value();
  const Device cpu_ = session_.FindDevice("/cpu:0").value();
};

// ---- A GPU that other processes have nearly filled ----

TEST_F(HostTest, WorkThatFitsStepByStepWaitsForMemory) {
  LeaveFree(32 * kMiB);
  Pause(true);
  Tensor x = Ones(kMiB);
  for (int i = 0; i < 400; ++i) x = i % 200 == 0 ? x + 1 : CopyOf(x);
  // The worker has now seen it all, and gone as far as it can.
  ASSERT_OK(session_.Fill({}, 0, DType::kBool, cpu_).Wait(kPatience));
  Pause(false);
  EXPECT_THAT(Values<float>(x), Each(3));
}

TEST_F(HostTest, WhatDoesNotFitFailsUntilThereIsRoom) {
  LeaveFree(8 * kMiB);
  const HostTensor host = RandomBits(DType::kUInt8, {9 * kMiB}, 1);
  EXPECT_ERROR(session_.Upload(host, gpu_).Wait(kPatience),
               Code::kResourceExhausted, "needs 9.0 MiB", "other processes");
  LeaveFree(16 * kMiB);
  EXPECT_TRUE(Same(session_.Upload(host, gpu_).Fetch(kPatience), host));
}

TEST_F(HostTest, OpsDoWithoutAWorkspaceThatDoesNotFit) {
  LeaveFree(8 * kMiB);
  EXPECT_THAT(Values<float>(MatMul(Matrix(), Matrix())), Each(18));
  EXPECT_THAT(Values<float>(Sum(Ones(kMiB))), ElementsAre(kMiB / 4));
}

// ---- First uses ----

class FirstUseTest : public HostTest,
                     public testing::WithParamInterface<std::string_view> {};

TEST_P(FirstUseTest, AFailureIsTriedAgain) {
  const auto product = [&] { return MatMul(Matrix(), Matrix()); };
  constexpr int kCublasAllocFailed = 3;
  stand_in::FailNextCalls(GetParam(), 1000,
                          GetParam().starts_with("cublas")
                              ? kCublasAllocFailed
                              : int{cudaErrorMemoryAllocation});
  EXPECT_ERROR(product().Wait(kPatience), Code::kResourceExhausted);
  stand_in::FailNextCalls(GetParam(), 0, 0);
  EXPECT_THAT(Values<float>(product()), Each(18));
}

INSTANTIATE_TEST_SUITE_P(Of, FirstUseTest,
                         testing::Values("cudaSetDevice", "cudaMemPoolCreate",
                                         "cudaStreamCreateWithFlags",
                                         "cublasCreate_v2"));

TEST_F(HostTest, OtherOpsRunWhileCublasLoads) {
  stand_in::Set(&Settings::holds_cublas_create, true);
  const Tensor product = MatMul(Matrix(), Matrix());
  ASSERT_TRUE(Eventually([] { return Calls("cublasCreate_v2") == 1; }));
  EXPECT_THAT(Values<float>(Matrix() + 1), Each(4));
  stand_in::Set(&Settings::holds_cublas_create, false);
  EXPECT_THAT(Values<float>(product), Each(18));
  EXPECT_EQ(Calls("cublasCreate_v2"), 1);
}

// ---- Peers ----

class PeerTest : public HostTest, public testing::WithParamInterface<bool> {};

TEST_P(PeerTest, CopiesAreDirectOnlyIfThatLosesNothing) {
  const bool lossy = GetParam();
  stand_in::Set(&Settings::lossy_peers, lossy);
  const HostTensor host = RandomBits(DType::kUInt8, {kMiB + 1}, 1);
  const Tensor there =
      session_.Upload(host, gpu_).To(session_.FindDevice("/gpu:1").value());
  EXPECT_TRUE(Same(CopyOf(there).To(gpu_).Fetch(kPatience), host));
  // The test's two pools are opened and closed, and then perhaps the real two.
  EXPECT_EQ(Calls("cudaMemPoolSetAccess"), lossy ? 4 : 6);
}

INSTANTIATE_TEST_SUITE_P(Lossy, PeerTest, testing::Bool());

// ---- Keeping the GPU's queue full ----

TEST_F(HostTest, AllocatingNeverWaitsForAStream) {
  Tensor x = Ones(kMiB);
  std::vector<Tensor> copies(20);
  for (Tensor& copy : copies) copy = x = CopyOf(x);
  EXPECT_THAT(Values<float>(x), Each(1));
  EXPECT_GE(Calls("cudaMallocFromPoolAsync"), 20);
  EXPECT_EQ(HostWaits(), 0);
}

class CacheTest : public HostTest {
 protected:
  static constexpr int64_t kRow = 64;

  void SetRow(int64_t row, const Tensor& value) {
    EXPECT_TRUE(binding::TryUpdate(cache_, "assign", {value},
                                   {{"shape", Shape{kRow}},
                                    {"strides", Shape{1}},
                                    {"offset", row * kRow}},
                                   {.token = 7})
                    .value_or(false));
  }

  // As in a decoder, each step writes a row and then reads the rows so far.
  Tensor Decode(int steps) {
    Tensor state = Ones(4 * kRow);
    for (int row = 0; row < steps; ++row) {
      SetRow(row, state);
      state = state +
              Slice(cache_, {{.start = row * kRow, .stop = (row + 1) * kRow}});
    }
    return state;
  }

  Tensor cache_ =
      session_.Upload(Host<float>({kMiB}, std::vector<float>(kMiB, 1)), gpu_);
};

TEST_F(CacheTest, UpdatesQueueBehindRunningWorkAndCopyNothing) {
  ASSERT_OK(cache_.Wait(kPatience));
  stand_in::ResetCounters();
  Pause(true);
  const Tensor state = Decode(8);
  EXPECT_TRUE(Eventually([] { return Queued() >= 1 + 2 * 8; }));
  Pause(false);
  EXPECT_THAT(Values<float>(state), Each(256));
  EXPECT_EQ(Queued(), 1 + 2 * 8 + 1);  // The last is the fetch.
  EXPECT_EQ(HostWaits(), 0);
}

TEST_F(CacheTest, AnUpdateWaitsToSeeWhetherAnIndexWasBad) {
  const Tensor index = session_.Fill({kRow}, kRow, DType::kInt64, gpu_);
  ASSERT_OK(cache_.Wait(kPatience));
  ASSERT_OK(index.Wait(kPatience));
  stand_in::ResetCounters();
  Pause(true);
  SetRow(0, Gather(Ones(4 * kRow), index) + 5);
  EXPECT_TRUE(Eventually([] { return Queued() >= 3; }));
  Pause(false);
  EXPECT_EQ(WriteTokenOf(cache_.Wait(kPatience)), 7U);

  ASSERT_OK(binding::TryUpdate(cache_, "add", {0}, {}, {7, true}));
  EXPECT_THAT(Values<float>(Slice(cache_, {{.stop = kRow}})), Each(1));
}

}  // namespace
}  // namespace farhand::internal
