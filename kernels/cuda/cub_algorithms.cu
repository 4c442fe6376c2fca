#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda/std/functional>

#include "kernels/cuda/cub_algorithms.h"
#include "kernels/cuda/divider.h"

namespace farhand::internal::cuda {
namespace {

// Chosen at run time, so that CUB's scan is compiled once for both.
struct AddOrMultiply {
  template <typename State>
  __host__ __device__ State operator()(State a, State b) const {
    return fold == Fold::kMultiply ? a * b : a + b;
  }
  Fold fold;
};

struct LineOf {
  __host__ __device__ int64_t operator()(int64_t position) const {
    return length.Divide(position);
  }
  Divider length;
};

}  // namespace

template <typename State>
cudaError_t ScanLines(void* storage, size_t& storage_bytes, State* values,
                      Fold fold, int64_t count, int64_t length,
                      cudaStream_t stream) {
  const auto lines = thrust::make_transform_iterator(
      thrust::make_counting_iterator<int64_t>(0), LineOf{Divider(length)});
  // In place, which CUB allows for the values.
  return cub::DeviceScan::InclusiveScanByKey(
      storage, storage_bytes, lines, values, values, AddOrMultiply{fold}, count,
      ::cuda::std::equal_to<>(), stream);
}

template cudaError_t ScanLines(void*, size_t&, uint64_t*, Fold, int64_t,
                               int64_t, cudaStream_t);
template cudaError_t ScanLines(void*, size_t&, double*, Fold, int64_t, int64_t,
                               cudaStream_t);

cudaError_t SortPairs(void* storage, size_t& storage_bytes, Pairs& pairs,
                      Pairs& spare, int64_t count, int key_bits,
                      cudaStream_t stream) {
  cub::DoubleBuffer<uint64_t> keys(pairs.keys, spare.keys);
  cub::DoubleBuffer<int64_t> values(pairs.values, spare.values);
  const cudaError_t error = cub::DeviceRadixSort::SortPairs(
      storage, storage_bytes, keys, values, count, 0, key_bits, stream);
  pairs = {keys.Current(), values.Current()};
  spare = {keys.Alternate(), values.Alternate()};
  return error;
}

}  // namespace farhand::internal::cuda
