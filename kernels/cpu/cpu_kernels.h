#ifndef FARHAND_KERNELS_CPU_CPU_KERNELS_H_
#define FARHAND_KERNELS_CPU_CPU_KERNELS_H_

#include "kernels/kernel.h"

namespace farhand::internal {

// A kernel for every op that needs one.
const KernelTable& CpuKernels();

namespace cpu {

// A file to a family.
void AddArrayKernels(KernelTable& table);
void AddAxisKernels(KernelTable& table);
void AddCountingKernels(KernelTable& table);
void AddElementwiseKernels(KernelTable& table);
void AddFactorizationKernels(KernelTable& table);
void AddFourierKernels(KernelTable& table);
void AddIndexKernels(KernelTable& table);
void AddMatrixKernels(KernelTable& table);
void AddRandomKernels(KernelTable& table);
void AddReductionKernels(KernelTable& table);
void AddSortKernels(KernelTable& table);

}  // namespace cpu
}  // namespace farhand::internal

#endif  // FARHAND_KERNELS_CPU_CPU_KERNELS_H_
