// The kernel of "_bincount", which adds atomically.

#include <algorithm>
#include <concepts>

#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/integers.cuh"
#include "kernels/index_plans.h"

namespace farhand::internal::cuda {
namespace {

// The threads of the whole GPU would queue for a few bins. So each block adds
// up this many in shared memory first.
constexpr int kSharedBins = 2048;

struct BinInputs {
  Integers bins;
  int64_t size;
  int64_t stride;
  const double* weights;
  int64_t weight_stride;
};

// Total is double if there are weights. The totals start at 0.
template <typename Total>
__global__ void AddToBins(BinInputs inputs, Total* totals, int64_t length,
                          ErrorWord* error) {
  __shared__ Total shared[kSharedBins];
  const int shared_bins =
      length < kSharedBins ? static_cast<int>(length) : kSharedBins;
  for (int bin = threadIdx.x; bin < shared_bins; bin += kBlockThreads)
    shared[bin] = 0;
  __syncthreads();

  for (int64_t i = ThreadIndex(); i < inputs.size; i += GridStride()) {
    const int64_t bin = inputs.bins[i * inputs.stride];
    Total weight = 1;
    if constexpr (std::same_as<Total, double>)
      weight = inputs.weights[i * inputs.weight_stride];
    if (bin < 0 || bin >= length) {
      error->value = bin;
      error->failed = 1;
    } else if (bin < shared_bins) {
      atomicAdd(&shared[bin], weight);
    } else {
      atomicAdd(&totals[bin], weight);
    }
  }
  __syncthreads();

  for (int bin = threadIdx.x; bin < shared_bins; bin += kBlockThreads) {
    if (shared[bin] != 0) atomicAdd(&totals[bin], shared[bin]);
  }
}

absl::Status BinCount(const KernelCall& call) {
  const StridedTensor& bins = *call.inputs[0];
  const StridedTensor& output = call.outputs[0];
  const int64_t length = output.shape()[0];
  FARHAND_ASSIGN_OR_RETURN(ErrorWord* const error,
                           call.launch->NewErrorWord([length](int64_t bin) {
                             return BadBin(bin, length);
                           }));
  if (length > 0) {
    FARHAND_CUDA_OR_RETURN(cudaMemsetAsync, output.data(), 0,
                           output.spec.bytes(), StreamOf(call));
  }
  BinInputs inputs = {Integers(bins.data(), bins.dtype()), bins.shape()[0],
                      bins.strides()[0]};
  const auto launch = [&]<typename Total>(Total* totals) {
    return LaunchThreads(AddToBins<Total>,
                         std::min(inputs.size, kThreadsToFillGpu),
                         StreamOf(call), inputs, totals, length, error);
  };
  if (call.inputs.size() == 1)
    return launch(reinterpret_cast<unsigned long long*>(output.data()));
  inputs.weights = reinterpret_cast<const double*>(call.inputs[1]->data());
  inputs.weight_stride = call.inputs[1]->strides()[0];
  return launch(reinterpret_cast<double*>(output.data()));
}

}  // namespace

void AddCountingKernels(KernelTable& table) {
  table.insert({"_bincount", OnDevice<BinCount>});
}

}  // namespace farhand::internal::cuda
