#ifndef FARHAND_WORKER_GPU_LOADER_H_
#define FARHAND_WORKER_GPU_LOADER_H_

#include "absl/status/statusor.h"
#include "kernels/gpu_plugin.h"

namespace farhand::internal {

// Loads libfarhand_cuda.so from the program's library path, and never unloads
// it. Tests can name another library in FARHAND_INTERNAL_GPU_BACKEND, or set
// that variable to "" for no GPU. An error says why there is no GPU.
absl::StatusOr<GpuPlugin> LoadGpuPlugin();

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_GPU_LOADER_H_
