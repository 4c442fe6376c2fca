#include "worker/gpu_loader.h"

#include <dlfcn.h>

#include <cstdlib>

#include "base/errors.h"
#include "worker/worker.h"

namespace farhand::internal {

absl::StatusOr<GpuPlugin> LoadGpuPlugin() {
  const char* const chosen = std::getenv("FARHAND_INTERNAL_GPU_BACKEND");
  if (chosen != nullptr && *chosen == '\0')
    return absl::UnavailableError(kGpusSwitchedOff);
  void* const library = dlopen(
      chosen != nullptr ? chosen : "libfarhand_cuda.so", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return absl::UnavailableError(
        absl::StrCat("this build has no CUDA backend (", dlerror(), ")"));

  const auto release = reinterpret_cast<decltype(&FarhandGpuPluginRelease)>(
      dlsym(library, "FarhandGpuPluginRelease"));
  const auto open = reinterpret_cast<decltype(&FarhandOpenGpuPlugin)>(
      dlsym(library, "FarhandOpenGpuPlugin"));
  if (release == nullptr || open == nullptr || release() != kRelease) {
    return absl::FailedPreconditionError(
        absl::StrCat("the CUDA backend is not that of Farhand ", kRelease));
  }
  absl::StatusOr<GpuPlugin> plugin;
  open(&plugin);
  return plugin;
}

}  // namespace farhand::internal
