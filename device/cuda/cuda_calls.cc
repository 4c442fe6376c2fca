#include "device/cuda/cuda_calls.h"

#include <cuda.h>

#include <string>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"

namespace farhand::internal::cuda {

namespace {

// The runtime names device 0 for a thread that has chosen none, and choosing it
// would put a context on a GPU that may never be used. Only the driver knows.
bool ThreadHasContext() {
  static const auto kGetCurrent = [] {
    void* function = nullptr;
    LogIfFailed(FARHAND_CUDA(
        cudaGetDriverEntryPointByVersion, "cuCtxGetCurrent", &function,
        CUDART_VERSION / 1000 * 1000, cudaEnableDefault, nullptr));
    return reinterpret_cast<decltype(&cuCtxGetCurrent)>(function);
  }();
  CUcontext context = nullptr;
  return kGetCurrent == nullptr || kGetCurrent(&context) != CUDA_SUCCESS ||
         context != nullptr;
}

}  // namespace

absl::Status ToStatus(std::string_view call, cudaError_t error) {
  if (error == cudaSuccess) return absl::OkStatus();
  (void)cudaGetLastError();
  const std::string message =
      absl::StrCat(call, ": ", cudaGetErrorString(error), " (",
                   cudaGetErrorName(error), ")");
  if (error == cudaErrorMemoryAllocation)
    return absl::ResourceExhaustedError(message);
  if (error == cudaErrorDevicesUnavailable) {
    return absl::FailedPreconditionError(
        message +
        "; in exclusive-process mode, only one process can use a GPU");
  }
  return absl::InternalError(message);
}

void LogIfFailed(const absl::Status& status) {
  // After a fault every call fails, so a few lines say it all.
  if (!status.ok()) LOG_FIRST_N(WARNING, 4) << status.message();
}

ScopedDevice::ScopedDevice(int ordinal) {
  int current = -1;
  if (ThreadHasContext()) status_ = FARHAND_CUDA(cudaGetDevice, &current);
  if (!status_.ok() || current == ordinal) return;
  status_ = FARHAND_CUDA(cudaSetDevice, ordinal);
  if (status_.ok()) restore_ = current;
}

ScopedDevice::~ScopedDevice() {
  if (restore_ >= 0) LogIfFailed(FARHAND_CUDA(cudaSetDevice, restore_));
}

}  // namespace farhand::internal::cuda
