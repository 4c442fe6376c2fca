// The CUDA calls that register, describe and launch kernels. nvcc generates the
// calls to those whose names start with two underscores.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "tests/support/cuda/ptx/grid.h"
#include "tests/support/cuda/runtime.h"

namespace farhand::internal::stand_in {
namespace {

// A kernel gets more only if it asks, by a call that the stand-in lacks.
constexpr int64_t kMaxSharedBytes = 48 << 10;

// What <<<...>>> has passed, until its kernel's host function takes it.
thread_local std::vector<cudaLaunchConfig_t> pushed_configurations;

// Calls `body` with what the thread's GPU would run for `function`.
template <typename Body>
cudaError_t WithProgram(Runtime& runtime, const void* function, Body body) {
  const auto found = runtime.kernels.find(function);
  if (found == runtime.kernels.end()) return cudaErrorInvalidDeviceFunction;
  Kernel& kernel = found->second;
  const absl::StatusOr<const ptx::Program*> program =
      kernel.ProgramFor(runtime.settings.capability);
  if (program.ok()) return body(kernel, **program);
  return runtime.Fault(
      cudaErrorInvalidPtx,
      absl::StrCat(kernel.name(), ": ", program.status().message()));
}

bool IsValid(const ptx::Launch& launch, const ptx::Program& program) {
  const ptx::Extent& grid = launch.grid;
  const int64_t threads = ptx::Volume(launch.block);
  return ptx::Volume(grid) > 0 && grid[0] <= 0x7FFFFFFF && grid[1] <= 0xFFFF &&
         grid[2] <= 0xFFFF && threads > 0 && launch.block[2] <= 64 &&
         threads <= program.max_block_threads &&
         program.static_shared_bytes + launch.dynamic_shared_bytes <=
             kMaxSharedBytes;
}

Work KernelWork(Kernel& kernel, const ptx::Program& program,
                ptx::Launch launch) {
  return {kernel.name(), [&kernel, &program, launch = std::move(launch)](
                             ptx::GlobalMemory& memory) {
            FARHAND_ASSIGN_OR_RETURN(const int64_t instructions,
                                     ptx::RunGrid(program, launch, memory));
            const LockedRuntime guards_kernel;
            kernel.instructions += instructions;
            return absl::OkStatus();
          }};
}

cudaError_t Launch(std::string_view call, const cudaLaunchConfig_t& config,
                   const void* function, void** arguments) {
  return CallOnStream(
      call, config.stream, [&](Runtime& runtime, Stream& stream) {
        if (stream.gpu != ThisThread().gpu)
          return cudaErrorInvalidResourceHandle;
        return WithProgram(
            runtime, function,
            [&](Kernel& kernel, const ptx::Program& program) {
              ptx::Launch launch = {
                  {config.gridDim.x, config.gridDim.y, config.gridDim.z},
                  {config.blockDim.x, config.blockDim.y, config.blockDim.z},
                  static_cast<int64_t>(config.dynamicSmemBytes),
                  ptx::PackArguments(program, arguments),
                  (runtime.settings.seed << 32) + kernel.launches};
              if (!IsValid(launch, program))
                return cudaErrorInvalidConfiguration;
              ++kernel.launches;
              runtime.Enqueue(stream,
                              KernelWork(kernel, program, std::move(launch)));
              return cudaSuccess;
            });
      });
}

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  return reinterpret_cast<void**>(
      &LockedRuntime()->fatbins.emplace_back(wrapper));
}

void __cudaRegisterFunction(void** fatbin, const char* function,
                            char* /*device_function*/, const char* symbol,
                            int /*thread_limit*/, uint3* /*thread*/,
                            uint3* /*block*/, dim3* /*block_size*/,
                            dim3* /*grid_size*/, int* /*warp_size*/) {
  LockedRuntime()->kernels.try_emplace(
      function, *reinterpret_cast<Fatbin*>(fatbin), symbol);
}

// The host never reads a device variable, and no library is ever unloaded.
void __cudaRegisterVar(void** /*fatbin*/, char* /*host_variable*/,
                       char* /*device_address*/, const char* /*symbol*/,
                       int /*is_extern*/, size_t /*bytes*/, int /*is_constant*/,
                       int /*is_global*/) {}
void __cudaRegisterFatBinaryEnd(void** /*fatbin*/) {}
void __cudaUnregisterFatBinary(void** /*fatbin*/) {}

// A kernel's handle is its host function.
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(function));
  return cudaSuccess;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  pushed_configurations.push_back({grid, block, shared_bytes, stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block,
                                       size_t* shared_bytes, void* stream) {
  const cudaLaunchConfig_t config = pushed_configurations.back();
  pushed_configurations.pop_back();
  *grid = config.gridDim;
  *block = config.blockDim;
  *shared_bytes = config.dynamicSmemBytes;
  *static_cast<cudaStream_t*>(stream) = config.stream;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block,
                               void** arguments, size_t shared_bytes,
                               cudaStream_t stream) {
  return Launch(__func__, {grid, block, shared_bytes, stream}, kernel,
                arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config,
                                const void* function, void** arguments) {
  return Launch(__func__, *config, function, arguments);
}

// CUB chooses its tuning by `ptxVersion`.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes,
                                  const void* function) {
  return CallInContext(__func__, [&](Runtime& runtime) {
    return WithProgram(
        runtime, function, [&](Kernel& kernel, const ptx::Program& program) {
          const int capability = runtime.settings.capability;
          *attributes = {};
          attributes->sharedSizeBytes = program.static_shared_bytes;
          attributes->maxThreadsPerBlock =
              static_cast<int>(program.max_block_threads);
          attributes->ptxVersion =
              (*kernel.ModuleFor(capability))->architecture();
          attributes->binaryVersion = capability;
          return cudaSuccess;
        });
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int* blocks, const void* /*function*/, int /*block_threads*/,
    size_t /*shared_bytes*/, unsigned /*flags*/) {
  return CallInContext(__func__, [&](Runtime&) {
    *blocks = 1;
    return cudaSuccess;
  });
}

}  // extern "C"

}  // namespace farhand::internal::stand_in
