#include "device/cuda/cuda_pool.h"

#include <limits>

#include "base/errors.h"
#include "device/cuda/cuda_calls.h"

namespace farhand::internal::cuda {
namespace {

absl::Status SetAccess(cudaMemPool_t pool, int peer, cudaMemAccessFlags flags) {
  const cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, peer}, flags};
  return FARHAND_CUDA(cudaMemPoolSetAccess, pool, &access, 1);
}

}  // namespace

CudaPool::~CudaPool() {
  // Some drivers pass a destroyed pool's peer access on to a later pool.
  for (const int peer : peers_)
    LogIfFailed(SetAccess(pool_, peer, cudaMemAccessFlagsProtNone));
  // These take effect once the frees have.
  if (fence_ != nullptr) LogIfFailed(FARHAND_CUDA(cudaEventDestroy, fence_));
  if (stream_ != nullptr) LogIfFailed(FARHAND_CUDA(cudaStreamDestroy, stream_));
  if (pool_ != nullptr) LogIfFailed(FARHAND_CUDA(cudaMemPoolDestroy, pool_));
}

template <typename Action>
absl::Status CudaPool::WhenOpen(Action action) {
  const ScopedDevice device(ordinal_);
  FARHAND_RETURN_IF_ERROR(device.status());
  MutexLock lock(mu_);
  if (fence_ == nullptr) FARHAND_RETURN_IF_ERROR(Open());
  return action();
}

// After a failure, it goes on from where it stopped.
absl::Status CudaPool::Open() {
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, ordinal_};
  if (pool_ == nullptr)
    FARHAND_CUDA_OR_RETURN(cudaMemPoolCreate, &pool_, &properties);
  // By default a pool gives its free memory back at each synchronization.
  uint64_t threshold = std::numeric_limits<uint64_t>::max();
  FARHAND_CUDA_OR_RETURN(cudaMemPoolSetAttribute, pool_,
                         cudaMemPoolAttrReleaseThreshold, &threshold);
  if (stream_ == nullptr)
    FARHAND_CUDA_OR_RETURN(cudaStreamCreateWithFlags, &stream_,
                           cudaStreamNonBlocking);
  return FARHAND_CUDA(cudaEventCreateWithFlags, &fence_,
                      cudaEventDisableTiming);
}

absl::StatusOr<std::byte*> CudaPool::Take(int64_t bytes) {
  void* block = nullptr;
  const absl::Status status =
      WhenOpen([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
        ++taken_;
        return FARHAND_CUDA(cudaMallocFromPoolAsync, &block, bytes, pool_,
                            stream_);
      });
  if (!status.ok()) return WithContext("needs " + FormatBytes(bytes), status);
  return static_cast<std::byte*>(block);
}

void CudaPool::Return(std::byte* block) {
  LogIfFailed(WhenOpen([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    return FARHAND_CUDA(cudaFreeAsync, block, stream_);
  }));
}

absl::Status CudaPool::Order(cudaStream_t stream) {
  return WhenOpen([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    uint64_t& ordered = ordered_[stream];
    if (ordered == taken_) return absl::OkStatus();
    if (fenced_ != taken_)
      FARHAND_CUDA_OR_RETURN(cudaEventRecord, fence_, stream_);
    fenced_ = taken_;
    // The wait is for the event as it is now, so it can be recorded again.
    FARHAND_CUDA_OR_RETURN(cudaStreamWaitEvent, stream, fence_,
                           cudaEventWaitDefault);
    ordered = taken_;
    return absl::OkStatus();
  });
}

absl::Status CudaPool::Synchronize() {
  return WhenOpen([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    return FARHAND_CUDA(cudaStreamSynchronize, stream_);
  });
}

absl::StatusOr<int64_t> CudaPool::HeldBytes() {
  uint64_t bytes = 0;
  FARHAND_RETURN_IF_ERROR(WhenOpen([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    return FARHAND_CUDA(cudaMemPoolGetAttribute, pool_,
                        cudaMemPoolAttrReservedMemCurrent, &bytes);
  }));
  return static_cast<int64_t>(bytes);
}

absl::Status CudaPool::Trim(int64_t bytes) {
  // The pool can give up only what it knows to have been freed.
  FARHAND_RETURN_IF_ERROR(Synchronize());
  return WhenOpen([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    return FARHAND_CUDA(cudaMemPoolTrimTo, pool_, bytes);
  });
}

absl::Status CudaPool::OpenTo(int peer) {
  return WhenOpen([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    FARHAND_RETURN_IF_ERROR(
        SetAccess(pool_, peer, cudaMemAccessFlagsProtReadWrite));
    peers_.push_back(peer);
    return absl::OkStatus();
  });
}

}  // namespace farhand::internal::cuda
