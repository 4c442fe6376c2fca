// The CUDA kernels, a file to a family. Each runs with its GPU current.

#ifndef FARHAND_KERNELS_CUDA_CUDA_KERNELS_H_
#define FARHAND_KERNELS_CUDA_CUDA_KERNELS_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "device/cuda/cuda_calls.h"
#include "device/cuda/cuda_handles.h"
#include "kernels/kernel.h"
#include "kernels/loop_nest.h"

namespace farhand::internal::cuda {

void AddArrayKernels(KernelTable& table);
void AddAxisKernels(KernelTable& table);
void AddCountingKernels(KernelTable& table);
void AddElementwiseKernels(KernelTable& table);
void AddMaskKernels(KernelTable& table);
void AddMatrixKernels(KernelTable& table);
void AddPickKernels(KernelTable& table);
void AddRandomKernels(KernelTable& table);
void AddReductionKernels(KernelTable& table);

// `kKernel`, with its GPU current.
template <Kernel kKernel>
absl::Status OnDevice(const KernelCall& call) {
  CudaHandles& handles = CudaHandles::Of(call.resources);
  const ScopedDevice device(handles.ordinal());
  FARHAND_RETURN_IF_ERROR(device.status());
  absl::Status status = kKernel(call);
  status.Update(handles.ReleaseWorkspace());
  return status;
}

inline cudaStream_t StreamOf(const KernelCall& call) {
  return static_cast<cudaStream_t>(call.launch->stream());
}

// Memory for the duration of the call's work. It counts against the limit.
inline absl::StatusOr<BufferPtr> Temporary(const KernelCall& call,
                                           int64_t bytes) {
  FARHAND_ASSIGN_OR_RETURN(BufferPtr buffer, call.AllocateScratch(bytes));
  call.launch->Keep(buffer);
  return buffer;
}

// The same, but from the workspace if it fits and the GPU has room for one; so
// ask once a call.
inline absl::StatusOr<std::byte*> Scratch(const KernelCall& call,
                                          int64_t bytes) {
  if (bytes <= call.resources.workspace_limit()) {
    absl::StatusOr<std::byte*> workspace =
        CudaHandles::Of(call.resources)
            .ClaimWorkspace(call.resources, StreamOf(call));
    if (!absl::IsResourceExhausted(workspace.status())) return workspace;
  }
  FARHAND_ASSIGN_OR_RETURN(const BufferPtr buffer, Temporary(call, bytes));
  return buffer->data();
}

// Converts if the dtypes differ, which complex ones may not, and else keeps
// every bit.
absl::Status Copy(absl::Span<const int64_t> shape, const ArrayRef& to,
                  const ArrayRef& from, cudaStream_t stream);

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_CUDA_KERNELS_H_
