// Elementary functions that give the same bits on every device, which those of
// libm and CUDA do not. They use only operations that IEEE 754 rounds in one
// way, and are good to a few units in the last place.
//
// A file that includes this must be compiled so that no multiplication is fused
// with an addition.

#ifndef FARHAND_KERNELS_RANDOM_EXACT_MATH_H_
#define FARHAND_KERNELS_RANDOM_EXACT_MATH_H_

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include "kernels/element.h"

namespace farhand::internal::random {

// The sum of 1 / kN + x / (kN + 2) + x^2 / (kN + 4) and so on, to kTerms terms.
template <int kTerms, int kN = 1, typename T>
FARHAND_HOST_DEVICE T OddSeries(T x) {
  if constexpr (kTerms == 1) {
    return T{1} / kN;
  } else {
    return T{1} / kN + x * OddSeries<kTerms - 1, kN + 2>(x);
  }
}

template <int kN>
inline constexpr double kFactorial = kN * kFactorial<kN - 1>;
template <>
inline constexpr double kFactorial<0> = 1;

// The sum of 1 / kN! + x / (kN + kStep)! and so on, to kTerms terms.
template <int kTerms, int kN, int kStep, typename T>
FARHAND_HOST_DEVICE T TaylorSeries(T x) {
  constexpr auto kFirst = static_cast<T>(1 / kFactorial<kN>);
  if constexpr (kTerms == 1) {
    return kFirst;
  } else {
    return kFirst + x * TaylorSeries<kTerms - 1, kN + kStep, kStep>(x);
  }
}

// These two take |x| <= pi / 4.
template <std::floating_point T>
FARHAND_HOST_DEVICE T Sine(T x) {
  return x * TaylorSeries<(sizeof(T) == 4 ? 5 : 8), 1, 2>(-x * x);
}
template <std::floating_point T>
FARHAND_HOST_DEVICE T Cosine(T x) {
  return TaylorSeries<(sizeof(T) == 4 ? 5 : 9), 0, 2>(-x * x);
}

// `x` must be positive, finite and not subnormal.
template <std::floating_point T>
FARHAND_HOST_DEVICE T Log(T x) {
  constexpr bool kSingle = sizeof(T) == 4;
  using Bits = std::conditional_t<kSingle, uint32_t, uint64_t>;
  // x = m 2^n, where m is within a factor of sqrt(2) of 1. The top 32 bits are
  // enough to find n, and their arithmetic vectorizes on every processor.
  constexpr int kLowBits = kSingle ? 0 : 32;
  constexpr int kFractionBits = kSingle ? 23 : 52;
  constexpr uint32_t kRootOfHalf = kSingle ? 0x3f3504f3 : 0x3fe6a09e;
  const auto bits = std::bit_cast<Bits>(x);
  const int32_t n =
      static_cast<int32_t>(static_cast<uint32_t>(bits >> kLowBits) -
                           kRootOfHalf) >>
      (kFractionBits - kLowBits);
  const T m = std::bit_cast<T>(bits - (static_cast<Bits>(n) << kFractionBits));
  const T s = (m - 1) / (m + 1);
  return static_cast<T>(n) * std::numbers::ln2_v<T> +
         2 * s * OddSeries<(kSingle ? 5 : 10)>(s * s);
}

// log(1 + x), for x above -1.
FARHAND_HOST_DEVICE inline double Log1p(double x) {
  const double rounded = 1 + x;
  return rounded == 1 ? x : Log(rounded) * (x / (rounded - 1));
}

// `x` must not be positive.
FARHAND_HOST_DEVICE inline double Exp(double x) {
  if (!(x > -746)) return 0;
  // log(2) in two parts. The first is short, so that n times it is exact.
  constexpr double kHigh = 0x1.62e42feep-1;
  constexpr double kLow = 0x1.a39ef35793c76p-33;
  const double n = std::floor(x * std::numbers::log2e + 0.5);
  const double rest = x - n * kHigh - n * kLow;
  // 2^n itself may be subnormal.
  const auto power = std::bit_cast<double>(
      static_cast<uint64_t>(static_cast<int32_t>(n) + 1023 + 64) << 52);
  return TaylorSeries<14, 0, 1>(rest) * power * 0x1p-64;
}

}  // namespace farhand::internal::random

#endif  // FARHAND_KERNELS_RANDOM_EXACT_MATH_H_
