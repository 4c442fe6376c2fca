#include "kernels/cuda/axis_kernels.h"
#include "kernels/cuda/map.cuh"
#include "kernels/plans.h"
#include "kernels/scratch.h"

namespace farhand::internal::cuda {
namespace {

absl::Status TopK(const KernelCall& call) {
  return GpuSelectsTopK(call.attrs) ? TopKBySelection(call)
                                    : TopKBySorting(call);
}

absl::Status Search(const KernelCall& call) {
  const StridedTensor& values = *call.inputs[1];
  return VisitRealDType(values.dtype(), [&]<typename T>() {
    return Map<int64_t, T>(
        PlanSearch<T>(call), values.shape(),
        {ArrayRef::Of(call.outputs[0]), ArrayRef::Of(values)}, StreamOf(call));
  });
}

}  // namespace

void AddAxisKernels(KernelTable& table) {
  table.insert({{"cumulative_sum", OnDevice<CumulativeSum>},
                {"cumulative_prod", OnDevice<CumulativeProd>},
                {"searchsorted", OnDevice<Search>},
                {"softmax", OnDevice<Softmax>},
                {"layer_norm", OnDevice<LayerNorm>},
                {"top_k", OnDevice<TopK>},
                {"sort", OnDevice<Sort>},
                {"argsort", OnDevice<ArgSort>},
                // A sorted line is partitioned at every rank.
                {"_partition", OnDevice<Sort>},
                {"_argpartition", OnDevice<ArgSort>}});
}

}  // namespace farhand::internal::cuda
