#ifndef FARHAND_KERNELS_CUDA_DIVIDER_H_
#define FARHAND_KERNELS_CUDA_DIVIDER_H_

#include <cuda_runtime_api.h>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace farhand::internal::cuda {

// Divides by a number that the host knows, with a multiplication and a shift:
// a GPU has no instruction for integer division. The method is Granlund and
// Montgomery's, and is exact for every int64_t that is not negative.
class Divider {
 public:
  Divider() = default;
  // A divisor of 0, the size of an empty loop, stands for 1.
  explicit Divider(int64_t divisor) {
    const auto positive = static_cast<uint64_t>(std::max<int64_t>(divisor, 1));
    shift_ = static_cast<int>(std::bit_width(positive - 1));
    multiplier_ =
        static_cast<uint64_t>((__uint128_t{1} << (63 + shift_)) / positive + 1);
  }

  __host__ __device__ int64_t Divide(int64_t dividend) const {
    const uint64_t doubled = static_cast<uint64_t>(dividend) * 2;
#ifdef __CUDA_ARCH__
    const uint64_t high = __umul64hi(doubled, multiplier_);
#else
    const auto high =
        static_cast<uint64_t>(__uint128_t{doubled} * multiplier_ >> 64);
#endif
    return static_cast<int64_t>(high >> shift_);
  }

 private:
  uint64_t multiplier_ = 0;
  int shift_ = 0;
};

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_DIVIDER_H_
