#include "kernels/cpu/copy.h"

#include <cstring>
#include <functional>

namespace farhand::internal::cpu {
namespace {

template <int64_t kWidth>
void CopyBits(const RowStarts& starts, const LoopNest::Loop& loop) {
  std::byte* __restrict const to = starts[0];
  const std::byte* const from = starts[1];
  const auto run = [to, from, size = loop.size](int64_t to_stride,
                                                int64_t from_stride) {
    for (int64_t i = 0; i < size; ++i)
      std::memcpy(to + i * to_stride, from + i * from_stride, kWidth);
  };
  if (loop.strides[0] == 1 && loop.strides[1] == 1) {
    std::memcpy(to, from, loop.size * kWidth);
  } else if (loop.strides[0] == 1 && loop.strides[1] == 0) {
    run(kWidth, 0);
  } else {
    run(loop.strides[0] * kWidth, loop.strides[1] * kWidth);
  }
}

}  // namespace

RowFunction CopyRow(DType to, DType from) {
  RowFunction row = nullptr;
  VisitDType(to, [&]<typename To>() {
    VisitDType(from, [&]<typename From>() {
      if constexpr (std::same_as<To, From>) {
        row = CopyBits<sizeof(To)>;
      } else {
        row = UnaryRow<std::identity, To, From>;
      }
    });
  });
  return row;
}

}  // namespace farhand::internal::cpu
