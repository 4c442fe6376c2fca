#ifndef FARHAND_DEVICE_CUDA_CUDA_HANDLES_H_
#define FARHAND_DEVICE_CUDA_CUDA_HANDLES_H_

#include <cuda_runtime_api.h>

#include <cstddef>

#include "absl/status/statusor.h"
#include "device/device_backend.h"
#include "device/device_resources.h"

struct cublasContext;

namespace farhand::internal::cuda {

// What one thread has of CUDA's libraries on one GPU. It is all made on first
// use, and the GPU must be current.
class CudaHandles final : public LibraryHandles {
 public:
  static CudaHandles& Of(DeviceResources& resources) {
    return static_cast<CudaHandles&>(*resources.libraries());
  }

  explicit CudaHandles(int ordinal) : ordinal_(ordinal) {}
  ~CudaHandles() override;

  int ordinal() const { return ordinal_; }

  // The whole of the thread's workspace, for the next work on `stream`. One
  // thread launches on many streams, so that work first waits for the last
  // user's.
  absl::StatusOr<std::byte*> ClaimWorkspace(DeviceResources& resources,
                                            cudaStream_t stream);

  // Marks the end of the work that claimed it, if any did.
  absl::Status ReleaseWorkspace();

  // Set up for the next call on `stream`, with the workspace.
  absl::StatusOr<cublasContext*> Blas(DeviceResources& resources,
                                      cudaStream_t stream);

 private:
  const int ordinal_;
  cublasContext* blas_ = nullptr;
  cudaStream_t workspace_user_ = nullptr;
  bool claimed_ = false;
  cudaEvent_t handover_ = nullptr;
};

}  // namespace farhand::internal::cuda

#endif  // FARHAND_DEVICE_CUDA_CUDA_HANDLES_H_
