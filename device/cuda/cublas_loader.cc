#include "device/cuda/cublas_loader.h"

#include <utility>

#include "device/cuda/cuda_calls.h"

namespace farhand::internal::cuda {

CublasLoader::~CublasLoader() {
  if (spare_.value_or(nullptr) == nullptr) return;
  const ScopedDevice device(ordinal_);
  const Cublas& cublas = **Cublas::Get();
  LogIfFailed(cublas.Check("cublasDestroy", cublas.destroy(*spare_)));
}

absl::Status CublasLoader::Load() {
  absl::StatusOr<cublasHandle_t> handle = NewHandle();
  MutexLock lock(mu_);
  spare_ = std::move(handle);
  return spare_.status();
}

absl::StatusOr<cublasHandle_t> CublasLoader::TakeHandle() {
  {
    MutexLock lock(mu_);
    if (!spare_.ok()) return spare_;
    if (*spare_ != nullptr) return std::exchange(*spare_, nullptr);
  }
  return NewHandle();
}

absl::StatusOr<cublasHandle_t> CublasLoader::NewHandle() const {
  FARHAND_ASSIGN_OR_RETURN(const Cublas* const cublas, Cublas::Get());
  const ScopedDevice device(ordinal_);
  FARHAND_RETURN_IF_ERROR(device.status());
  cublasHandle_t handle = nullptr;
  FARHAND_RETURN_IF_ERROR(
      cublas->Check("cublasCreate", cublas->create(&handle)));
  // The default mode uses no TF32. The flag keeps 16-bit sums in float32.
  absl::Status status = cublas->Check(
      "cublasSetMathMode",
      cublas->set_math_mode(handle,
                            CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  if (status.ok()) return handle;
  cublas->destroy(handle);
  return status;
}

}  // namespace farhand::internal::cuda
