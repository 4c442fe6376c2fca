// Checked calls to the CUDA runtime.

#ifndef FARHAND_DEVICE_CUDA_CUDA_CALLS_H_
#define FARHAND_DEVICE_CUDA_CUDA_CALLS_H_

#include <cuda_runtime_api.h>

#include <string_view>

#include "absl/status/status.h"
#include "base/status_macros.h"

// The status of a call, which names it.
#define FARHAND_CUDA(function, ...) \
  ::farhand::internal::cuda::ToStatus(#function, function(__VA_ARGS__))
#define FARHAND_CUDA_OR_RETURN(...) \
  FARHAND_RETURN_IF_ERROR(FARHAND_CUDA(__VA_ARGS__))

namespace farhand::internal::cuda {

// Also clears the thread's last error, so that a later launch is not blamed.
absl::Status ToStatus(std::string_view call, cudaError_t error);

// For clean-up, where there is no caller to tell.
void LogIfFailed(const absl::Status& status);

// Makes a device current for a scope, then puts the caller's back, if it had
// one.
class ScopedDevice {
 public:
  explicit ScopedDevice(int ordinal);
  ScopedDevice(const ScopedDevice&) = delete;
  ScopedDevice& operator=(const ScopedDevice&) = delete;
  ~ScopedDevice();

  const absl::Status& status() const { return status_; }

 private:
  absl::Status status_;
  int restore_ = -1;
};

}  // namespace farhand::internal::cuda

#endif  // FARHAND_DEVICE_CUDA_CUDA_CALLS_H_
