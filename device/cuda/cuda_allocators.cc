#include "device/cuda/cuda_allocators.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/errors.h"
#include "base/mutex.h"
#include "device/cuda/cuda_calls.h"

namespace farhand::internal::cuda {
namespace {

// Farhand frees a buffer only after it has seen the work on it finish. So all
// allocations and frees can go on one stream that runs nothing else, and
// waiting for that stream, which makes the memory usable on any other, is
// quick.
class DeviceAllocator final : public Allocator {
 public:
  explicit DeviceAllocator(int ordinal) : ordinal_(ordinal) {}

  ~DeviceAllocator() override {
    for (const auto& [size, blocks] : idle_) {
      for (std::byte* const block : blocks) ReturnToPool(block);
    }
    // Both take effect once the frees have.
    if (stream_ != nullptr)
      LogIfFailed(FARHAND_CUDA(cudaStreamDestroy, stream_));
    if (pool_ != nullptr) LogIfFailed(FARHAND_CUDA(cudaMemPoolDestroy, pool_));
  }

  absl::Status Open(int64_t initial_bytes, int64_t max_bytes) {
    const ScopedDevice device(ordinal_);
    FARHAND_RETURN_IF_ERROR(device.status());
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, ordinal_};
    FARHAND_CUDA_OR_RETURN(cudaMemPoolCreate, &pool_, &properties);
    // By default the pool gives all its free memory back at each
    // synchronization.
    auto threshold = static_cast<uint64_t>(max_bytes);
    FARHAND_CUDA_OR_RETURN(cudaMemPoolSetAttribute, pool_,
                           cudaMemPoolAttrReleaseThreshold, &threshold);
    FARHAND_CUDA_OR_RETURN(cudaStreamCreateWithFlags, &stream_,
                           cudaStreamNonBlocking);
    FARHAND_RETURN_IF_ERROR(OpenToPeers());
    initial_bytes_ = initial_bytes;
    if (initial_bytes > 0) {
      FARHAND_ASSIGN_OR_RETURN(std::byte* const initial,
                               TakeFromPool(initial_bytes));
      ReturnToPool(initial);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::byte*> Allocate(int64_t bytes) override {
    if (bytes > kLargestCached) return TakeFromPool(bytes);
    const int64_t size = SizeClass(bytes);
    {
      MutexLock lock(mu_);
      if (std::vector<std::byte*>& blocks = idle_[size]; !blocks.empty()) {
        std::byte* const block = blocks.back();
        blocks.pop_back();
        idle_bytes_ -= size;
        return block;
      }
    }
    return TakeFromPool(size);
  }

  void Free(std::byte* data, int64_t bytes) override {
    if (bytes <= kLargestCached) {
      MutexLock lock(mu_);
      if (idle_bytes_ < kMostIdleBytes) {
        idle_[SizeClass(bytes)].push_back(data);
        idle_bytes_ += SizeClass(bytes);
        return;
      }
    }
    ReturnToPool(data);
  }

  void YieldToOtherProcesses() override {
    const ScopedDevice device(ordinal_);
    // The pool can give up only what it knows to have been freed.
    LogIfFailed(FARHAND_CUDA(cudaStreamSynchronize, stream_));
    LogIfFailed(FARHAND_CUDA(cudaMemPoolTrimTo, pool_, initial_bytes_));
  }

 private:
  // For a small tensor, the pool's calls would cost as much as its kernel.
  static constexpr int64_t kLargestCached = 64 << 10;
  static constexpr int64_t kMostIdleBytes = 32 << 20;

  static int64_t SizeClass(int64_t bytes) {
    return static_cast<int64_t>(
        std::bit_ceil<uint64_t>(std::max<int64_t>(bytes, 512)));
  }

  // A pool ignores cudaDeviceEnablePeerAccess, and has a setting of its own.
  absl::Status OpenToPeers() {
    int count = 0;
    FARHAND_CUDA_OR_RETURN(cudaGetDeviceCount, &count);
    for (int peer = 0; peer < count; ++peer) {
      int reachable = 0;
      if (peer != ordinal_)
        FARHAND_CUDA_OR_RETURN(cudaDeviceCanAccessPeer, &reachable, peer,
                               ordinal_);
      const cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, peer},
                                        cudaMemAccessFlagsProtReadWrite};
      // Without it, copies still work, through the host.
      if (reachable != 0)
        LogIfFailed(FARHAND_CUDA(cudaMemPoolSetAccess, pool_, &access, 1));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::byte*> TakeFromPool(int64_t bytes) {
    const ScopedDevice device(ordinal_);
    FARHAND_RETURN_IF_ERROR(device.status());
    void* block = nullptr;
    FARHAND_RETURN_IF_ERROR(WithContext(
        "needs " + FormatBytes(bytes),
        FARHAND_CUDA(cudaMallocFromPoolAsync, &block, bytes, pool_, stream_)));
    FARHAND_CUDA_OR_RETURN(cudaStreamSynchronize, stream_);
    return static_cast<std::byte*>(block);
  }

  void ReturnToPool(std::byte* block) {
    const ScopedDevice device(ordinal_);
    LogIfFailed(device.status().ok()
                    ? FARHAND_CUDA(cudaFreeAsync, block, stream_)
                    : device.status());
  }

  const int ordinal_;
  int64_t initial_bytes_ = 0;
  cudaMemPool_t pool_ = nullptr;
  cudaStream_t stream_ = nullptr;

  Mutex mu_;
  absl::flat_hash_map<int64_t, std::vector<std::byte*>> idle_
      ABSL_GUARDED_BY(mu_);
  int64_t idle_bytes_ ABSL_GUARDED_BY(mu_) = 0;
};

// With unified addressing, which every 64-bit Linux has, a device sees mapped
// memory at its host address.
class PinnedAllocator final : public Allocator {
 public:
  explicit PinnedAllocator(int ordinal) : ordinal_(ordinal) {}

  absl::StatusOr<std::byte*> Allocate(int64_t bytes) override {
    const ScopedDevice device(ordinal_);
    FARHAND_RETURN_IF_ERROR(device.status());
    void* block = nullptr;
    FARHAND_CUDA_OR_RETURN(cudaHostAlloc, &block, std::max<int64_t>(bytes, 1),
                           cudaHostAllocMapped | cudaHostAllocPortable);
    return static_cast<std::byte*>(block);
  }

  void Free(std::byte* data, int64_t /*bytes*/) override {
    const ScopedDevice device(ordinal_);
    LogIfFailed(device.status().ok() ? FARHAND_CUDA(cudaFreeHost, data)
                                     : device.status());
  }

 private:
  const int ordinal_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Allocator>> NewDeviceAllocator(
    int ordinal, int64_t initial_bytes, int64_t max_bytes) {
  auto allocator = std::make_unique<DeviceAllocator>(ordinal);
  FARHAND_RETURN_IF_ERROR(allocator->Open(initial_bytes, max_bytes));
  return allocator;
}

std::unique_ptr<Allocator> NewPinnedAllocator(int ordinal) {
  return std::make_unique<PinnedAllocator>(ordinal);
}

}  // namespace farhand::internal::cuda
