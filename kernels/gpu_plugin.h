// What a GPU backend's shared object gives the worker. It is loaded at run
// time, so that one build serves hosts with and without GPUs.

#ifndef FARHAND_KERNELS_GPU_PLUGIN_H_
#define FARHAND_KERNELS_GPU_PLUGIN_H_

#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/version.h"
#include "device/gpu_driver.h"
#include "kernels/kernel.h"
#include "ops/op_def.h"

namespace farhand::internal {

struct GpuPlugin {
  std::vector<std::unique_ptr<GpuDriver>> drivers;  // At least one.
  const KernelTable* kernels = nullptr;  // Lasts as long as the process.
};

// Whether an op's GPU kernel, if it has one, takes these dtypes: those of its
// first input, if any, and of its output. If not, it runs on the CPU.
bool GpuKernelTakes(const OpDef& definition, DType input, DType output);

// Whether an op's GPU kernel needs GpuDriver::LoadLibraries() first.
inline bool GpuKernelNeedsLibraries(const OpDef& definition) {
  return definition.name == "matmul";
}

}  // namespace farhand::internal

extern "C" {
// The C++ types above are shared only within one release.
[[gnu::visibility("default")]] const char* FarhandGpuPluginRelease();

// An error says why there is no GPU.
[[gnu::visibility("default")]] void FarhandOpenGpuPlugin(
    absl::StatusOr<farhand::internal::GpuPlugin>* plugin);
}

#endif  // FARHAND_KERNELS_GPU_PLUGIN_H_
