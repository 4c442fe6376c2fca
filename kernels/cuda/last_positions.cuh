#ifndef FARHAND_KERNELS_CUDA_LAST_POSITIONS_CUH_
#define FARHAND_KERNELS_CUDA_LAST_POSITIONS_CUH_

#include <cstdint>

#include "kernels/cuda/cuda_kernels.h"

namespace farhand::internal::cuda {

// For each index that occurs, one past its last position. It is a hash table,
// so that its size follows the indices and not the tensor.
struct LastPositions {
  struct Slot {
    unsigned long long key;  // The index plus one, or 0 while it is free.
    unsigned long long value;
  };

  // An empty table, in the call's scratch memory.
  static absl::StatusOr<LastPositions> Make(const KernelCall& call,
                                            int64_t size) {
    const int64_t bytes = (size + 1) * int64_t{sizeof(Slot)};
    FARHAND_ASSIGN_OR_RETURN(std::byte* const scratch, Scratch(call, bytes));
    FARHAND_CUDA_OR_RETURN(cudaMemsetAsync, scratch, 0, bytes, StreamOf(call));
    return LastPositions{reinterpret_cast<Slot*>(scratch),
                         static_cast<uint64_t>(size)};
  }

  // Claims a slot if the index has none. Some slot is always free.
  __device__ unsigned long long* Of(int64_t index) const {
    const auto key = static_cast<unsigned long long>(index + 1);
    for (uint64_t at = key * 0x9e3779b97f4a7c15 % size;; at = (at + 1) % size) {
      unsigned long long found = slots[at].key;
      if (found == 0) found = atomicCAS(&slots[at].key, 0ULL, key);
      if (found == 0 || found == key) return &slots[at].value;
    }
  }

  // Set if any index is out of bounds.
  __device__ unsigned long long& any_bad() const { return slots[size].value; }

  Slot* slots = nullptr;  // Zeroed, and one more than `size`.
  uint64_t size = 0;
};

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_LAST_POSITIONS_CUH_
