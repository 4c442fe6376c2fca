#include <cub/device/device_radix_sort.cuh>

#include "kernels/cuda/cub_algorithms.h"

namespace farhand::internal::cuda {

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
