// Kernels that pick elements by a tensor of indices. Each needs its GPU to be
// current.

#ifndef FARHAND_KERNELS_CUDA_INDEX_KERNELS_H_
#define FARHAND_KERNELS_CUDA_INDEX_KERNELS_H_

#include "absl/status/status.h"
#include "kernels/cuda/cuda_kernels.h"
#include "kernels/kernel.h"
#include "kernels/plans.h"

namespace farhand::internal::cuda {

// Gives the output of a write the elements of its first input.
inline absl::Status StartFromFirstInput(const KernelCall& call) {
  if (IsInPlace(call)) return absl::OkStatus();
  return Copy(call.inputs[0]->shape(), ArrayRef::Of(call.outputs[0]),
              ArrayRef::Of(*call.inputs[0]), StreamOf(call));
}

absl::Status Gather(const KernelCall& call);

// A scatter, once its output holds its first input. Only the last of equal
// indices writes, so the result is the CPU's.
absl::Status ScatterIntoOutput(const KernelCall& call);

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_INDEX_KERNELS_H_
