#include "device/cuda/cublas.h"

#include <dlfcn.h>

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/errors.h"
#include "device/cuda/library_search.h"

namespace farhand::internal::cuda {
namespace {

absl::StatusOr<Cublas> OpenCublas(const std::string& file) {
  void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return absl::FailedPreconditionError(dlerror());
  absl::Status status;
  const auto find = [&]<typename Function>(Function& function,
                                           const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr)
      status.Update(
          absl::FailedPreconditionError(absl::StrCat(file, " has no ", name)));
  };
  Cublas cublas = {};
  find(cublas.create, "cublasCreate_v2");
  find(cublas.destroy, "cublasDestroy_v2");
  find(cublas.set_math_mode, "cublasSetMathMode");
  find(cublas.set_stream, "cublasSetStream_v2");
  find(cublas.set_workspace, "cublasSetWorkspace_v2");
  find(cublas.status_string, "cublasGetStatusString");
  find(cublas.gemm_strided_batched, "cublasGemmStridedBatchedEx_64");
  if (status.ok()) return cublas;
  dlclose(library);
  return status;
}

absl::StatusOr<Cublas> LoadCublas() {
  std::vector<std::string> reasons;
  for (const std::string& file :
       LibraryCandidates(absl::StrCat("libcublas.so.", CUBLAS_VER_MAJOR))) {
    absl::StatusOr<Cublas> cublas = OpenCublas(file);
    if (cublas.ok()) return cublas;
    reasons.emplace_back(cublas.status().message());
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "cannot load cuBLAS: ", absl::StrJoin(reasons, "; "),
      "; on the worker's host, install nvidia-cublas ", CUBLAS_VER_MAJOR,
      " with pip or libcublas with conda, or set CUDA_HOME"));
}

}  // namespace

absl::StatusOr<const Cublas*> Cublas::Get() {
  static std::atomic<const Cublas*> loaded = nullptr;
  if (loaded != nullptr) return loaded.load();
  static std::mutex loading;  // Not a Mutex, since loading waits.
  const std::lock_guard lock(loading);
  if (loaded == nullptr) {
    FARHAND_ASSIGN_OR_RETURN(const Cublas cublas, LoadCublas());
    loaded = new Cublas(cublas);
  }
  return loaded.load();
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
