#ifndef FARHAND_DEVICE_CPU_CPU_BACKEND_H_
#define FARHAND_DEVICE_CPU_CPU_BACKEND_H_

#include <memory>

#include "device/device_backend.h"

namespace farhand::internal {

// The host as a device. Its streams take turns on `threads` threads. If it
// `owns_process`, it keeps the process's resident memory near its limit.
std::unique_ptr<DeviceBackend> NewCpuBackend(int threads,
                                             bool owns_process = false);

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_CPU_CPU_BACKEND_H_
