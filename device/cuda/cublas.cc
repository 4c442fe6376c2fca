#include "device/cuda/cublas.h"

#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "absl/base/no_destructor.h"
#include "base/errors.h"

namespace farhand::internal::cuda {
namespace {

absl::StatusOr<void*> OpenCublas() {
  const std::string name = absl::StrCat("libcublas.so.", CUBLAS_VER_MAJOR);
  const char* const home = std::getenv("CUDA_HOME");
  for (const std::string& folder :
       {std::string(),
        absl::StrCat(home != nullptr ? home : "/usr/local/cuda", "/lib64/")}) {
    if (void* const library =
            dlopen((folder + name).c_str(), RTLD_NOW | RTLD_LOCAL))
      return library;
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "cannot load cuBLAS: ", dlerror(),
      "; install it, then put its folder in LD_LIBRARY_PATH or set CUDA_HOME"));
}

absl::StatusOr<Cublas> LoadCublas() {
  FARHAND_ASSIGN_OR_RETURN(void* const library, OpenCublas());
  absl::Status status;
  const auto find = [&]<typename Function>(Function& function,
                                           const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr)
      status.Update(
          absl::FailedPreconditionError(absl::StrCat("cuBLAS has no ", name)));
  };
  Cublas cublas = {};
  find(cublas.create, "cublasCreate_v2");
  find(cublas.destroy, "cublasDestroy_v2");
  find(cublas.set_math_mode, "cublasSetMathMode");
  find(cublas.set_stream, "cublasSetStream_v2");
  find(cublas.set_workspace, "cublasSetWorkspace_v2");
  find(cublas.status_string, "cublasGetStatusString");
  find(cublas.gemm_strided_batched, "cublasGemmStridedBatchedEx_64");
  FARHAND_RETURN_IF_ERROR(status);
  return cublas;
}

}  // namespace

absl::StatusOr<const Cublas*> Cublas::Get() {
  static const absl::NoDestructor<absl::StatusOr<Cublas>> kLoaded(LoadCublas());
  FARHAND_RETURN_IF_ERROR(kLoaded->status());
  return &**kLoaded;
}

absl::Status Cublas::Check(std::string_view call, cublasStatus_t status) const {
  if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  (void)cudaGetLastError();
  return absl::Status(status == CUBLAS_STATUS_ALLOC_FAILED
                          ? absl::StatusCode::kResourceExhausted
                          : absl::StatusCode::kInternal,
                      absl::StrCat(call, ": ", status_string(status)));
}

}  // namespace farhand::internal::cuda
