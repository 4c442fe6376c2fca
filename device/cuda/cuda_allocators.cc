#include "device/cuda/cuda_allocators.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/time/clock.h"
#include "base/errors.h"
#include "base/mutex.h"
#include "device/cuda/cuda_calls.h"

namespace farhand::internal::cuda {
namespace {

// Memory is set aside by making the pool hold it, since no other process can
// take what the pool holds.
class DeviceAllocator final : public Allocator {
 public:
  DeviceAllocator(std::shared_ptr<CudaPool> pool, int64_t initial_bytes)
      : pool_(std::move(pool)), initial_bytes_(initial_bytes) {}

  ~DeviceAllocator() override {
    MutexLock lock(mu_);
    ReturnIdleBlocks();
  }

  absl::Status HoldInitialBytes() {
    MutexLock lock(mu_);
    return initial_bytes_ > 0 ? Grow(initial_bytes_) : absl::OkStatus();
  }

  // For the workspace, which is rare enough that the host may wait.
  absl::StatusOr<std::byte*> Allocate(int64_t bytes) override {
    if (!SetAside(bytes)) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the GPU has no room for ", FormatBytes(bytes)));
    }
    absl::StatusOr<std::byte*> block = AllocateSetAside(bytes);
    if (!block.ok()) PutBack(bytes);
    LogIfFailed(pool_->Synchronize());
    return block;
  }

  bool SetAside(int64_t bytes) override {
    MutexLock lock(mu_);
    if (!Hold(set_aside_ + bytes + kMargin)) return false;
    set_aside_ += bytes;
    return true;
  }

  void PutBack(int64_t bytes) override {
    MutexLock lock(mu_);
    set_aside_ -= bytes;
  }

  absl::StatusOr<std::byte*> AllocateSetAside(int64_t bytes) override {
    const int64_t size = BlockSize(bytes);
    MutexLock lock(mu_);
    std::byte* block = TakeIdleBlock(size);
    if (block == nullptr) {
      absl::StatusOr<std::byte*> taken = pool_->Take(size);
      if (!taken.ok()) {  // The rounding of many blocks can use up the margin.
        ReturnIdleBlocks();
        taken = pool_->Take(size);
      }
      FARHAND_ASSIGN_OR_RETURN(block, taken);
      taken_ += size;
    }
    set_aside_ -= bytes;
    return block;
  }

  void Free(std::byte* data, int64_t bytes) override {
    const int64_t size = BlockSize(bytes);
    MutexLock lock(mu_);
    if (size <= kLargestCached && idle_bytes_ < kMostIdleBytes) {
      idle_[size].push_back(data);
      idle_bytes_ += size;
    } else {
      pool_->Return(data);
      taken_ -= size;
    }
  }

  int64_t Room() override {
    MutexLock lock(mu_);
    if (absl::Now() - measured_ > kMeasurementLife) Measure();
    // The driver may refuse less than it calls free.
    const int64_t most =
        RefusalStands() ? std::min(capacity_, refusal_.total - 1) : capacity_;
    return most - (taken_ - idle_bytes_) - set_aside_ - kMargin;
  }

  void YieldToOtherProcesses() override {
    MutexLock lock(mu_);
    if (held_ == 0) return;
    const int64_t needed = set_aside_ == 0 ? 0 : taken_ + set_aside_ + kMargin;
    LogIfFailed(pool_->Trim(std::max(initial_bytes_, needed)));
    Measure();
  }

 private:
  // For a small tensor, the pool's calls would cost as much as its kernel.
  static constexpr int64_t kLargestCached = 64 << 10;
  static constexpr int64_t kMostIdleBytes = 32 << 20;
  // For the rounding up of blocks, here and in the pool.
  static constexpr int64_t kMargin = 2 << 20;
  static constexpr absl::Duration kMeasurementLife = absl::Seconds(1);

  // The last time that the pool could not grow.
  struct Refusal {
    absl::Time time = absl::InfinitePast();
    int64_t total = 0;  // What it was to hold.
    int64_t capacity = 0;
  };

  // Cached blocks come in eight sizes to each power of two.
  static int64_t BlockSize(int64_t bytes) {
    if (bytes > kLargestCached) return bytes;
    const auto step = std::max<int64_t>(
        512, static_cast<int64_t>(std::bit_floor<uint64_t>(bytes) / 8));
    return std::max(step, (bytes + step - 1) / step * step);
  }

  std::byte* TakeIdleBlock(int64_t size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    const auto found = idle_.find(size);
    if (found == idle_.end() || found->second.empty()) return nullptr;
    std::byte* const block = found->second.back();
    found->second.pop_back();
    idle_bytes_ -= size;
    return block;
  }

  void ReturnIdleBlocks() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    for (const auto& [size, blocks] : std::exchange(idle_, {})) {
      for (std::byte* const block : blocks) pool_->Return(block);
    }
    taken_ -= std::exchange(idle_bytes_, 0);
  }

  // Makes the pool hold `bytes` that are not taken.
  absl::Status Grow(int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    const int64_t before = held_;
    const absl::StatusOr<std::byte*> block = pool_->Take(bytes);
    if (block.ok()) pool_->Return(*block);
    Measure();
    if (!block.ok() && held_ > before) {  // It got part of the way.
      LogIfFailed(pool_->Trim(before));
      Measure();
    }
    return block.status();
  }

  // Any other error is left for the allocation itself to report.
  bool IsRefused(int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    return absl::IsResourceExhausted(Grow(bytes));
  }

  // Whether the pool holds `bytes` that are not taken, if need be by growing.
  bool Hold(int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    if (taken_ + bytes <= held_) return true;
    // Work that waits asks again and again, and a refusal is slow.
    if (taken_ - idle_bytes_ + bytes >= refusal_.total && RefusalStands()) {
      Measure();
      if (RefusalStands()) return false;
    }
    if (!IsRefused(bytes)) return true;
    if (idle_bytes_ > 0) {
      ReturnIdleBlocks();
      if (!IsRefused(bytes)) return true;
    }
    refusal_ = {absl::Now(), taken_ + bytes, capacity_};
    return false;
  }

  bool RefusalStands() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    return capacity_ == refusal_.capacity &&
           absl::Now() - refusal_.time < kMeasurementLife;
  }

  void Measure() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    measured_ = absl::Now();
    const absl::StatusOr<int64_t> held = pool_->HeldBytes();
    const ScopedDevice device(pool_->ordinal());
    size_t free = 0;
    size_t total = 0;
    if (!held.ok() || !FARHAND_CUDA(cudaMemGetInfo, &free, &total).ok()) return;
    held_ = *held;
    capacity_ = held_ + static_cast<int64_t>(free);
  }

  const std::shared_ptr<CudaPool> pool_;
  const int64_t initial_bytes_;

  // Held across the pool's calls, or Grow() could borrow what is set aside just
  // as its owner comes for it.
  Mutex mu_;
  absl::flat_hash_map<int64_t, std::vector<std::byte*>> idle_
      ABSL_GUARDED_BY(mu_);
  int64_t idle_bytes_ ABSL_GUARDED_BY(mu_) = 0;
  int64_t taken_ ABSL_GUARDED_BY(mu_) = 0;  // Idle blocks included.
  int64_t set_aside_ ABSL_GUARDED_BY(mu_) = 0;
  // What the pool held at `measured_`, and what it could have grown to.
  int64_t held_ ABSL_GUARDED_BY(mu_) = 0;
  int64_t capacity_ ABSL_GUARDED_BY(mu_) = Allocator::Room();
  absl::Time measured_ ABSL_GUARDED_BY(mu_) = absl::InfinitePast();
  Refusal refusal_ ABSL_GUARDED_BY(mu_);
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
    std::shared_ptr<CudaPool> pool, int64_t initial_bytes) {
  auto allocator =
      std::make_unique<DeviceAllocator>(std::move(pool), initial_bytes);
  FARHAND_RETURN_IF_ERROR(allocator->HoldInitialBytes());
  return allocator;
}

std::unique_ptr<Allocator> NewPinnedAllocator(int ordinal) {
  return std::make_unique<PinnedAllocator>(ordinal);
}

}  // namespace farhand::internal::cuda
