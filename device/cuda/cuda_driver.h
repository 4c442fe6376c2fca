#ifndef FARHAND_DEVICE_CUDA_CUDA_DRIVER_H_
#define FARHAND_DEVICE_CUDA_CUDA_DRIVER_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "device/gpu_driver.h"

namespace farhand::internal::cuda {

// One for each GPU that CUDA_VISIBLE_DEVICES leaves, or why there is none. A
// GPU gets its context on first use, not here.
absl::StatusOr<std::vector<std::unique_ptr<GpuDriver>>> OpenDrivers();

}  // namespace farhand::internal::cuda

#endif  // FARHAND_DEVICE_CUDA_CUDA_DRIVER_H_
