#ifndef FARHAND_WORKER_GPU_LOADER_H_
#define FARHAND_WORKER_GPU_LOADER_H_

#include "absl/status/statusor.h"
#include "kernels/gpu_plugin.h"

namespace farhand::internal {

// Loads libfarhand_cuda.so from the program's library path, for good. Tests
// name another in FARHAND_INTERNAL_GPU_BACKEND, or none by leaving that empty.
// An error says why there is no GPU.
absl::StatusOr<GpuPlugin> LoadGpuPlugin();

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_GPU_LOADER_H_
