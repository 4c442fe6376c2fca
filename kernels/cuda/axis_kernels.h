// Kernels that work along the lines of one axis. Each needs its GPU to be
// current.

#ifndef FARHAND_KERNELS_CUDA_AXIS_KERNELS_H_
#define FARHAND_KERNELS_CUDA_AXIS_KERNELS_H_

#include "absl/status/status.h"
#include "kernels/kernel.h"

namespace farhand::internal::cuda {

// normalizer_kernels.cu
absl::Status Softmax(const KernelCall& call);
absl::Status LayerNorm(const KernelCall& call);

// scan_kernels.cu
absl::Status CumulativeSum(const KernelCall& call);
absl::Status CumulativeProd(const KernelCall& call);

// sort_kernels.cu
absl::Status Sort(const KernelCall& call);
absl::Status ArgSort(const KernelCall& call);
absl::Status TopKBySorting(const KernelCall& call);

// selection_kernels.cu. Requires GpuSelectsTopK().
absl::Status TopKBySelection(const KernelCall& call);

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_AXIS_KERNELS_H_
