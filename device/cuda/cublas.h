// cuBLAS is far too large to bundle, so it comes from the host, and is loaded
// only when a matmul needs it.

#ifndef FARHAND_DEVICE_CUDA_CUBLAS_H_
#define FARHAND_DEVICE_CUDA_CUBLAS_H_

#include <cublas_v2.h>

#include <string_view>

#include "absl/status/statusor.h"

namespace farhand::internal::cuda {

struct Cublas {
  // Loads the first that works of LibraryCandidates(), which may take seconds.
  // Quick once it has succeeded; a failure is tried again.
  static absl::StatusOr<const Cublas*> Get();

  absl::Status Check(std::string_view call, cublasStatus_t status) const;

  decltype(&cublasCreate_v2) create;
  decltype(&cublasDestroy_v2) destroy;
  decltype(&cublasSetMathMode) set_math_mode;
  decltype(&cublasSetStream_v2) set_stream;
  decltype(&cublasSetWorkspace_v2) set_workspace;
  decltype(&cublasGetStatusString) status_string;
  // The 64-bit form; the other is overloaded, and has no type of its own.
  decltype(&cublasGemmStridedBatchedEx_64) gemm_strided_batched;
};

}  // namespace farhand::internal::cuda

#endif  // FARHAND_DEVICE_CUDA_CUBLAS_H_
