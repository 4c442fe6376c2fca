#include "kernels/cpu/cpu_kernels.h"

#include "absl/base/no_destructor.h"
#include "kernels/combine.h"
#include "ops/op_def.h"

namespace farhand::internal {

const KernelTable& CpuKernels() {
  static const absl::NoDestructor<KernelTable> kTable([] {
    KernelTable table;
    cpu::AddArrayKernels(table);
    cpu::AddAxisKernels(table);
    cpu::AddCountingKernels(table);
    cpu::AddElementwiseKernels(table);
    cpu::AddFactorizationKernels(table);
    cpu::AddFourierKernels(table);
    cpu::AddIndexKernels(table);
    cpu::AddMatrixKernels(table);
    cpu::AddRandomKernels(table);
    cpu::AddReductionKernels(table);
    cpu::AddSortKernels(table);
    table[kCombineOp] = [](const KernelCall& call) {
      return RunCombine(CpuKernels(), call);
    };
    table[kCustomOps] = [](const KernelCall& call) {
      return RunCustomKernel(call.custom->cpu, call);
    };
    return table;
  }());
  return *kTable;
}

}  // namespace farhand::internal
