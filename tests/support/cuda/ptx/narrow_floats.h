// float16 and bfloat16, as bits.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_NARROW_FLOATS_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_NARROW_FLOATS_H_

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>

#include "tests/support/cuda/ptx/type.h"

namespace farhand::internal::ptx {

inline float WidenNarrowFloat(uint16_t bits, Type type) {
  return type == kBF16 ? std::bit_cast<float>(uint32_t{bits} << 16)
                       : static_cast<float>(std::bit_cast<_Float16>(bits));
}

// Rounds once, in the thread's rounding mode.
template <typename Wide>
uint16_t RoundToNarrowFloat(Wide value, Type type) {
  const int fraction_bits = type == kBF16 ? 7 : 10;
  const int lowest_exponent = type == kBF16 ? -126 : -14;
  const int infinity = 0x7FFF >> fraction_bits << fraction_bits;
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return 0x7FFF;
  if (std::isinf(value)) return sign | infinity;

  const int exponent = std::max(std::ilogb(value), lowest_exponent);
  const auto significand = static_cast<int>(
      std::abs(std::rint(std::scalbn(value, fraction_bits - exponent))));
  // The significand's leading 1 adds one to the exponent, which is the bias.
  const int magnitude =
      ((exponent - lowest_exponent) << fraction_bits) + significand;
  if (magnitude < infinity) return sign | magnitude;
  const int mode = std::fegetround();
  const bool overflows =
      mode == FE_TONEAREST || mode == (sign != 0 ? FE_DOWNWARD : FE_UPWARD);
  return sign | (overflows ? infinity : infinity - 1);
}

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_NARROW_FLOATS_H_
