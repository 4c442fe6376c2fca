#ifndef FARHAND_DEVICE_GPU_GPU_BACKEND_H_
#define FARHAND_DEVICE_GPU_GPU_BACKEND_H_

#include <memory>

#include "base/future.h"
#include "device/device_backend.h"
#include "device/gpu_driver.h"

namespace farhand::internal {

// A GPU as a device, with a thread that launches, one that polls events, one
// that empties staging buffers, and one that loads libraries. `fault` is shared
// by the process's GPUs, and fails with the first fatal error of any; all their
// work then fails with it.
std::unique_ptr<DeviceBackend> NewGpuBackend(std::unique_ptr<GpuDriver> driver,
                                             std::shared_ptr<Completion> fault);

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_GPU_GPU_BACKEND_H_
