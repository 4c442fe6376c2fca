#include "device/cuda/cuda_handles.h"

#include <utility>

#include "device/cuda/cublas.h"
#include "device/cuda/cublas_loader.h"
#include "device/cuda/cuda_calls.h"

namespace farhand::internal::cuda {

CudaHandles::~CudaHandles() {
  if (workspace_user_ == nullptr) return;
  const ScopedDevice device(ordinal_);
  LogIfFailed(FARHAND_CUDA(cudaStreamSynchronize, workspace_user_));
  if (handover_ != nullptr)
    LogIfFailed(FARHAND_CUDA(cudaEventDestroy, handover_));
  if (blas_ != nullptr) {
    const Cublas& cublas = **Cublas::Get();
    LogIfFailed(cublas.Check("cublasDestroy", cublas.destroy(blas_)));
  }
}

absl::StatusOr<std::byte*> CudaHandles::ClaimWorkspace(
    DeviceResources& resources, cudaStream_t stream) {
  if (handover_ == nullptr)
    FARHAND_CUDA_OR_RETURN(cudaEventCreateWithFlags, &handover_,
                           cudaEventDisableTiming);
  // The wait is for the event as it is now, so it can be recorded again.
  if (workspace_user_ != nullptr && workspace_user_ != stream)
    FARHAND_CUDA_OR_RETURN(cudaStreamWaitEvent, stream, handover_,
                           cudaEventWaitDefault);
  workspace_user_ = stream;
  claimed_ = true;
  // All of it, so that it never moves while work is using it.
  return resources.Workspace(resources.workspace_limit());
}

absl::Status CudaHandles::ReleaseWorkspace() {
  return std::exchange(claimed_, false)
             ? FARHAND_CUDA(cudaEventRecord, handover_, workspace_user_)
             : absl::OkStatus();
}

absl::StatusOr<cublasContext*> CudaHandles::Blas(DeviceResources& resources,
                                                 cudaStream_t stream) {
  if (blas_ == nullptr) {
    FARHAND_ASSIGN_OR_RETURN(blas_, loader_->TakeHandle());
  }
  const Cublas& cublas = **Cublas::Get();
  const absl::StatusOr<std::byte*> workspace =
      ClaimWorkspace(resources, stream);
  if (!absl::IsResourceExhausted(workspace.status()))
    FARHAND_RETURN_IF_ERROR(workspace.status());
  // Setting the stream also puts cuBLAS back on a small workspace of its own.
  FARHAND_RETURN_IF_ERROR(
      cublas.Check("cublasSetStream", cublas.set_stream(blas_, stream)));
  if (workspace.ok()) {
    FARHAND_RETURN_IF_ERROR(cublas.Check(
        "cublasSetWorkspace",
        cublas.set_workspace(blas_, *workspace, resources.workspace_limit())));
  }
  return blas_;
}

}  // namespace farhand::internal::cuda
