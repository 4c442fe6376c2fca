#ifndef FARHAND_DEVICE_CUDA_CUDA_ALLOCATORS_H_
#define FARHAND_DEVICE_CUDA_CUDA_ALLOCATORS_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "device/memory_pool.h"

namespace farhand::internal::cuda {

// Over a stream-ordered pool of its own, which keeps up to `max_bytes` and
// which GPUs with peer access can read.
absl::StatusOr<std::unique_ptr<Allocator>> NewDeviceAllocator(
    int ordinal, int64_t initial_bytes, int64_t max_bytes);

std::unique_ptr<Allocator> NewPinnedAllocator(int ordinal);

}  // namespace farhand::internal::cuda

#endif  // FARHAND_DEVICE_CUDA_CUDA_ALLOCATORS_H_
