// The cuBLAS calls that device/cuda/cublas.h names.

#include <cublas_v2.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tests/support/cuda/cublas/gemm.h"
#include "tests/support/cuda/runtime.h"

// What a cublasHandle_t points to.
struct cublasContext {  // NOLINT(readability-identifier-naming)
  int gpu;
  cudaStream_t stream = nullptr;
  uint64_t workspace = 0;
  size_t workspace_bytes = 0;
};

namespace farhand::internal::stand_in {
namespace {

constexpr size_t kWorkspaceAlignment = 256;

template <typename Body>
cublasStatus_t CallCublas(std::string_view function, Body body) {
  const LockedRuntime runtime;
  const auto injected =
      static_cast<cublasStatus_t>(runtime->BeginCall(function));
  return injected != CUBLAS_STATUS_SUCCESS ? injected : body(*runtime);
}

// Spoils the start of the workspace, as cuBLAS may spoil all of it.
absl::Status UseWorkspace(const cublasContext& context,
                          ptx::GlobalMemory& memory) {
  if (context.workspace_bytes == 0) return absl::OkStatus();
  std::byte* const data =
      memory.Resolve(context.workspace, context.workspace_bytes);
  if (data == nullptr)
    return absl::InternalError("the workspace: " + memory.problem());
  std::fill_n(data, std::min<size_t>(context.workspace_bytes, 4096),
              std::byte{0xB1});
  return absl::OkStatus();
}

cublasStatus_t EnqueueGemm(Runtime& runtime, const cublasContext& context,
                           const Gemm& gemm) {
  Stream* const stream = runtime.FindStream(context.stream);
  if (runtime.fault() != cudaSuccess || stream == nullptr ||
      stream->gpu != context.gpu || ThisThread().gpu != context.gpu)
    return CUBLAS_STATUS_EXECUTION_FAILED;
  runtime.gemm_batches.push_back(gemm.batches);
  runtime.Enqueue(*stream,
                  {"a GEMM", [context, gemm](ptx::GlobalMemory& memory) {
                     const absl::Status status = UseWorkspace(context, memory);
                     return status.ok() ? gemm.Run(memory) : status;
                   }});
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

extern "C" {

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  return CallCublas(__func__, [&](Runtime& runtime) {
    while (runtime.settings.holds_cublas_create) runtime.WaitForChange();
    if (runtime.MakeContext(ThisThread().gpu) != cudaSuccess)
      return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = new cublasContext{ThisThread().gpu};
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return CallCublas(__func__, [&](Runtime&) {
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
  });
}

// It computes no TF32, and so refuses to be asked for it.
cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t mode) {
  return CallCublas(__func__, [&](Runtime&) {
    return (mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) ==
                   CUBLAS_DEFAULT_MATH
               ? CUBLAS_STATUS_SUCCESS
               : CUBLAS_STATUS_NOT_SUPPORTED;
  });
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return CallCublas(__func__, [&](Runtime&) {
    *handle = {handle->gpu, stream};  // As in cuBLAS, the workspace is reset.
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace,
                                     size_t bytes) {
  return CallCublas(__func__, [&](Runtime&) {
    const auto address = reinterpret_cast<uint64_t>(workspace);
    if (address % kWorkspaceAlignment != 0) return CUBLAS_STATUS_INVALID_VALUE;
    handle->workspace = address;
    handle->workspace_bytes = bytes;
    return CUBLAS_STATUS_SUCCESS;
  });
}

const char* cublasGetStatusString(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS:
      return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED:
      return "the library was not initialized";
    case CUBLAS_STATUS_ALLOC_FAILED:
      return "the resource allocation failed";
    case CUBLAS_STATUS_INVALID_VALUE:
      return "an unsupported value or parameter was passed to the function";
    case CUBLAS_STATUS_NOT_SUPPORTED:
      return "the requested functionality is not supported";
    default:
      return "the function failed to launch on the GPU";
  }
}

// NOLINTBEGIN(google-runtime-int): the types are cuBLAS's.
cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t a_operation,
    cublasOperation_t b_operation, int64_t m, int64_t n, int64_t k,
    const void* alpha, const void* a, cudaDataType a_type, int64_t a_leading,
    long long a_stride, const void* b, cudaDataType b_type, int64_t b_leading,
    long long b_stride, const void* beta, void* c, cudaDataType c_type,
    int64_t c_leading, long long c_stride, int64_t batches,
    cublasComputeType_t compute_type, cublasGemmAlgo_t /*algorithm*/) {
  return CallCublas(__func__, [&](Runtime& runtime) {
    if (a_type != c_type || b_type != c_type || a_operation > CUBLAS_OP_T ||
        b_operation > CUBLAS_OP_T)
      return CUBLAS_STATUS_NOT_SUPPORTED;
    Gemm gemm = {c_type,
                 {m, k, a_operation == CUBLAS_OP_T, a, a_leading, a_stride},
                 {k, n, b_operation == CUBLAS_OP_T, b, b_leading, b_stride},
                 {m, n, false, c, c_leading, c_stride},
                 batches};
    const cublasStatus_t status = gemm.Validate(compute_type);
    if (status != CUBLAS_STATUS_SUCCESS) return status;
    gemm.ReadScalars(alpha, beta);
    return EnqueueGemm(runtime, *handle, gemm);
  });
}
// NOLINTEND(google-runtime-int)

}  // extern "C"

}  // namespace farhand::internal::stand_in
