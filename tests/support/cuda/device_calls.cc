// The CUDA calls for errors, versions and devices.

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <optional>
#include <string_view>

#include "tests/support/cuda/runtime.h"

namespace farhand::internal::stand_in {
namespace {

constexpr int kMultiprocessors = 4;

struct ErrorText {
  cudaError_t error;
  const char* name;
  const char* description;
};

ErrorText TextOf(cudaError_t error) {
  static constexpr ErrorText kTexts[] = {
      {cudaSuccess, "cudaSuccess", "no error"},
      {cudaErrorInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
      {cudaErrorMemoryAllocation, "cudaErrorMemoryAllocation", "out of memory"},
      {cudaErrorInvalidConfiguration, "cudaErrorInvalidConfiguration",
       "invalid configuration argument"},
      {cudaErrorDevicesUnavailable, "cudaErrorDevicesUnavailable",
       "CUDA-capable device(s) is/are busy or unavailable"},
      {cudaErrorInvalidDeviceFunction, "cudaErrorInvalidDeviceFunction",
       "invalid device function"},
      {cudaErrorNoDevice, "cudaErrorNoDevice",
       "no CUDA-capable device is detected"},
      {cudaErrorInvalidDevice, "cudaErrorInvalidDevice",
       "invalid device ordinal"},
      {cudaErrorInvalidPtx, "cudaErrorInvalidPtx",
       "a PTX JIT compilation failed"},
      {cudaErrorInvalidResourceHandle, "cudaErrorInvalidResourceHandle",
       "invalid resource handle"},
      {cudaErrorNotReady, "cudaErrorNotReady", "device not ready"},
      {cudaErrorIllegalAddress, "cudaErrorIllegalAddress",
       "an illegal memory access was encountered"}};
  for (const ErrorText& text : kTexts) {
    if (text.error == error) return text;
  }
  return {error, "cudaErrorUnknown", "unknown error"};
}

CUresult GetCurrentContext(CUcontext* context) {
  ThreadState& thread = ThisThread();
  *context =
      thread.has_context ? reinterpret_cast<CUcontext>(&thread) : nullptr;
  return CUDA_SUCCESS;
}

// Only those that CUB asks for.
std::optional<int> AttributeOf(const Settings& settings,
                               cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor:
      return settings.capability / 10;
    case cudaDevAttrComputeCapabilityMinor:
      return settings.capability % 10;
    case cudaDevAttrMultiProcessorCount:
      return kMultiprocessors;
    case cudaDevAttrMaxGridDimX:
      return 0x7FFFFFFF;
    default:
      return std::nullopt;
  }
}

}  // namespace

// Functions with C linkage are the same in every namespace.
extern "C" {

const char* cudaGetErrorName(cudaError_t error) { return TextOf(error).name; }

const char* cudaGetErrorString(cudaError_t error) {
  return TextOf(error).description;
}

cudaError_t cudaPeekAtLastError() {
  const cudaError_t fault = LockedRuntime()->fault();
  return fault != cudaSuccess ? fault : ThisThread().last_error;
}

cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  ThisThread().last_error = cudaSuccess;
  return error;
}

cudaError_t cudaDriverGetVersion(int* version) {
  return Call(__func__, [&](Runtime&) {
    *version = CUDART_VERSION;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDriverEntryPointByVersion(
    const char* symbol, void** function, unsigned /*version*/,
    unsigned long long /*flags*/,  // NOLINT(google-runtime-int)
    cudaDriverEntryPointQueryResult* result) {
  return Call(__func__, [&](Runtime&) {
    if (std::string_view(symbol) != "cuCtxGetCurrent")
      return cudaErrorInvalidValue;
    *function = reinterpret_cast<void*>(GetCurrentContext);
    if (result != nullptr) *result = cudaDriverEntryPointSuccess;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return Call(__func__, [&](Runtime& runtime) {
    *count = runtime.settings.gpus;
    return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int gpu) {
  return Call(__func__, [&](Runtime& runtime) {
    if (!runtime.HasGpu(gpu)) return cudaErrorInvalidDevice;
    *properties = {.name = "Stand-in GPU"};
    properties->totalGlobalMem = runtime.settings.memory;
    properties->major = runtime.settings.capability / 10;
    properties->minor = runtime.settings.capability % 10;
    properties->multiProcessorCount = kMultiprocessors;
    properties->memoryPoolsSupported = 1;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute,
                                   int gpu) {
  return Call(__func__, [&](Runtime& runtime) {
    if (!runtime.HasGpu(gpu)) return cudaErrorInvalidDevice;
    const std::optional<int> known = AttributeOf(runtime.settings, attribute);
    if (!known) return cudaErrorInvalidValue;
    *value = *known;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int gpu, int peer) {
  return Call(__func__, [&](Runtime& runtime) {
    if (!runtime.HasGpu(gpu) || !runtime.HasGpu(peer))
      return cudaErrorInvalidDevice;
    *can = gpu != peer ? 1 : 0;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* gpu) {
  return Call(__func__, [&](Runtime&) {
    *gpu = ThisThread().gpu;
    return cudaSuccess;
  });
}

// Since CUDA 12, it makes the context at once.
cudaError_t cudaSetDevice(int gpu) {
  return Call(__func__, [&](Runtime& runtime) {
    const cudaError_t error = runtime.MakeContext(gpu);
    if (error != cudaSuccess) return error;
    ThisThread().gpu = gpu;
    ThisThread().has_context = true;
    return cudaSuccess;
  });
}

}  // extern "C"

}  // namespace farhand::internal::stand_in
