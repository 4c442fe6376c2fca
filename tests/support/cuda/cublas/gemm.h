// The arithmetic of the stand-in's cublasGemmStridedBatchedEx.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_CUBLAS_GEMM_H_
#define FARHAND_TESTS_SUPPORT_CUDA_CUBLAS_GEMM_H_

#include <cublas_v2.h>

#include <complex>
#include <cstdint>

#include "absl/status/status.h"
#include "tests/support/cuda/ptx/memory.h"

namespace farhand::internal::stand_in {

// A batch of column-major matrices in device memory. Distances are in elements.
struct Matrices {
  // As a product sees them, so after any transposition.
  int64_t rows;
  int64_t columns;
  bool transposed;
  const void* data;
  int64_t leading_dimension;
  int64_t batch_stride;
};

// c = alpha a b + beta c, for each matrix of a batch.
struct Gemm {
  // What cuBLAS would say of the arguments.
  cublasStatus_t Validate(cublasComputeType_t compute_type) const;
  // Sets `alpha` and `beta` from host values of the type that it computes in.
  void ReadScalars(const void* alpha_value, const void* beta_value);
  // Fails if a matrix is not within memory that it may use.
  absl::Status Run(ptx::GlobalMemory& memory) const;

  cudaDataType type;
  Matrices a;
  Matrices b;
  Matrices c;
  int64_t batches;
  std::complex<double> alpha;
  std::complex<double> beta;
};

}  // namespace farhand::internal::stand_in

#endif  // FARHAND_TESTS_SUPPORT_CUDA_CUBLAS_GEMM_H_
