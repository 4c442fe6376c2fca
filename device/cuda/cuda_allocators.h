#ifndef FARHAND_DEVICE_CUDA_CUDA_ALLOCATORS_H_
#define FARHAND_DEVICE_CUDA_CUDA_ALLOCATORS_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "device/cuda/cuda_pool.h"
#include "device/memory_pool.h"

namespace farhand::internal::cuda {

// Memory that was set aside may be used only after CudaPool::Order().
absl::StatusOr<std::unique_ptr<Allocator>> NewDeviceAllocator(
    std::shared_ptr<CudaPool> pool, int64_t initial_bytes);

std::unique_ptr<Allocator> NewPinnedAllocator(int ordinal);

}  // namespace farhand::internal::cuda

#endif  // FARHAND_DEVICE_CUDA_CUDA_ALLOCATORS_H_
