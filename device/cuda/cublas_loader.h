#ifndef FARHAND_DEVICE_CUDA_CUBLAS_LOADER_H_
#define FARHAND_DEVICE_CUDA_CUBLAS_LOADER_H_

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "device/cuda/cublas.h"

namespace farhand::internal::cuda {

// Loading cuBLAS and making a GPU's first handle can take seconds. So one
// thread does that ahead, and hands the result to the thread that launches.
// Thread-safe.
class CublasLoader {
 public:
  explicit CublasLoader(int ordinal) : ordinal_(ordinal) {}
  ~CublasLoader();

  // Makes a handle for TakeHandle(). Once this has succeeded, do not call it.
  absl::Status Load() ABSL_LOCKS_EXCLUDED(mu_);

  // A handle that the caller then owns, or the error of the last Load().
  absl::StatusOr<cublasHandle_t> TakeHandle() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  absl::StatusOr<cublasHandle_t> NewHandle() const;

  const int ordinal_;
  Mutex mu_;
  absl::StatusOr<cublasHandle_t> spare_ ABSL_GUARDED_BY(mu_) = nullptr;
};

}  // namespace farhand::internal::cuda

#endif  // FARHAND_DEVICE_CUDA_CUBLAS_LOADER_H_
