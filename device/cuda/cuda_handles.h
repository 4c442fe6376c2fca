#ifndef FARHAND_DEVICE_CUDA_CUDA_HANDLES_H_
#define FARHAND_DEVICE_CUDA_CUDA_HANDLES_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "device/device_backend.h"
#include "device/device_resources.h"

struct cublasContext;

namespace farhand::internal::cuda {

class CublasLoader;

// What one thread has of CUDA's libraries on one GPU. It is all taken on first
// use, and the GPU must be current.
class CudaHandles final : public LibraryHandles {
 public:
  static CudaHandles& Of(DeviceResources& resources) {
    return static_cast<CudaHandles&>(*resources.libraries());
  }

  CudaHandles(int ordinal, std::shared_ptr<CublasLoader> loader)
      : ordinal_(ordinal), loader_(std::move(loader)) {}
  ~CudaHandles() override;

  int ordinal() const { return ordinal_; }

  // The whole of the thread's workspace, for the next work on `stream`. One
  // thread launches on many streams, so that work first waits for the last
  // user's.
  absl::StatusOr<std::byte*> ClaimWorkspace(DeviceResources& resources,
                                            cudaStream_t stream);

  // Marks the end of the work that claimed it, if any did.
  absl::Status ReleaseWorkspace();

  // Set up for the next call on `stream`, with the workspace if the GPU has
  // room for one.
  absl::StatusOr<cublasContext*> Blas(DeviceResources& resources,
                                      cudaStream_t stream);

 private:
  const int ordinal_;
  const std::shared_ptr<CublasLoader> loader_;
  cublasContext* blas_ = nullptr;
  cudaStream_t workspace_user_ = nullptr;
  bool claimed_ = false;
  cudaEvent_t handover_ = nullptr;
};

}  // namespace farhand::internal::cuda

#endif  // FARHAND_DEVICE_CUDA_CUDA_HANDLES_H_
