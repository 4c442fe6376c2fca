#ifndef FARHAND_KERNELS_CUDA_INTEGERS_CUH_
#define FARHAND_KERNELS_CUDA_INTEGERS_CUH_

#include <cstddef>
#include <cstdint>

#include "tensor/dtype_kind.h"

namespace farhand::internal::cuda {

// Reads elements of up to 8 bytes as int64_t. All threads take the same
// branches, so one kernel serves every dtype at little cost.
class Integers {
 public:
  Integers() = default;
  Integers(const std::byte* data, DType dtype)
      : data_(data),
        width_(ByteWidth(dtype)),
        sign_shift_(KindOf(dtype) == Kind::kSigned ? 64 - 8 * width_ : 0) {}

  __device__ int64_t operator[](int64_t offset) const {
    const uint64_t bits = width_ == 8   ? At<uint64_t>(offset)
                          : width_ == 1 ? At<uint8_t>(offset)
                          : width_ == 4 ? At<uint32_t>(offset)
                                        : At<uint16_t>(offset);
    return static_cast<int64_t>(bits << sign_shift_) >> sign_shift_;
  }

 private:
  template <typename Bits>
  __device__ uint64_t At(int64_t offset) const {
    return reinterpret_cast<const Bits*>(data_)[offset];
  }

  const std::byte* data_ = nullptr;
  int width_ = 0;
  int sign_shift_ = 0;
};

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_INTEGERS_CUH_
