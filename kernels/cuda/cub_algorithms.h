// CUB's device-wide algorithms. CUB tunes them for the architecture that they
// are compiled for, so unlike the other kernels they are compiled for each.
//
// As in CUB, a call with null `storage` only sets `storage_bytes` to what the
// work would need.

#ifndef FARHAND_KERNELS_CUDA_CUB_ALGORITHMS_H_
#define FARHAND_KERNELS_CUDA_CUB_ALGORITHMS_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace farhand::internal::cuda {

struct Pairs {
  uint64_t* keys;
  int64_t* values;
};

// Sorts `pairs` stably by the low `key_bits` of their keys. It overwrites
// `spare`, which is as large, and may exchange the arrays of the two.
cudaError_t SortPairs(void* storage, size_t& storage_bytes, Pairs& pairs,
                      Pairs& spare, int64_t count, int key_bits,
                      cudaStream_t stream);

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_CUB_ALGORITHMS_H_
