// How kernels read, convert and write single elements.

#ifndef FARHAND_KERNELS_ELEMENT_H_
#define FARHAND_KERNELS_ELEMENT_H_

#include <bit>
#include <complex>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tensor/dtype.h"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#define FARHAND_HOST_DEVICE __host__ __device__
#else
#define FARHAND_HOST_DEVICE
#endif

namespace farhand::internal {

template <typename T>
concept Half = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

template <typename T>
concept Complex = std::same_as<T, std::complex<typename T::value_type>>;

template <typename T>
concept Inexact = std::floating_point<T> || Complex<T>;

// What arithmetic on elements of type T is done in.
template <typename T>
using Computed = std::conditional_t<Half<T>, float, T>;

#ifdef __CUDACC__
FARHAND_HOST_DEVICE inline float Widen(Float16 value) {
  return __half2float(__ushort_as_half(value.bits));
}
template <typename From>
FARHAND_HOST_DEVICE Float16 RoundToFloat16(From value) {
  if constexpr (std::same_as<From, double>) {
    return {__half_as_ushort(__double2half(value))};
  } else {  // An integer that a float would round is infinite here anyway.
    return {__half_as_ushort(__float2half_rn(static_cast<float>(value)))};
  }
}
#else
inline float Widen(Float16 value) {
  return static_cast<float>(std::bit_cast<_Float16>(value.bits));
}
template <typename From>
Float16 RoundToFloat16(From value) {
  return {std::bit_cast<uint16_t>(static_cast<_Float16>(value))};
}
#endif

template <typename T>
FARHAND_HOST_DEVICE Computed<T> Load(const T* element) {
  if constexpr (std::same_as<T, bool>) {
    // The bytes came from outside, so any may be there.
    return *reinterpret_cast<const uint8_t*>(element) != 0;
  } else if constexpr (std::same_as<T, Float16>) {
    return Widen(*element);
  } else if constexpr (std::same_as<T, BFloat16>) {
    return std::bit_cast<float>(uint32_t{element->bits} << 16);
  } else {
    return *element;
  }
}

// To nearest, ties to even.
FARHAND_HOST_DEVICE inline BFloat16 RoundToBFloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (value != value) return {static_cast<uint16_t>(bits >> 16 | 0x40)};
  return {static_cast<uint16_t>((bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

// C++ and NumPy leave out-of-range values undefined. Here NaN gives 0, and the
// rest saturate at 64 bits and then wrap.
template <std::integral To, std::floating_point From>
FARHAND_HOST_DEVICE To Truncate(From value) {
  using Widest =
      std::conditional_t<std::same_as<To, uint64_t>, uint64_t, int64_t>;
  constexpr auto kTop = static_cast<From>(std::numeric_limits<Widest>::max());
  if (value >= kTop) return static_cast<To>(std::numeric_limits<Widest>::max());
  if (value >= 0) return static_cast<To>(static_cast<Widest>(value));
  if (value > From{-0x1p63})
    return static_cast<To>(static_cast<int64_t>(value));
  return value != value ? To{0}
                        : static_cast<To>(std::numeric_limits<int64_t>::min());
}

// A computed value as an element of type To.
template <typename To, typename From>
FARHAND_HOST_DEVICE To Convert(From value) {
  if constexpr (std::same_as<To, From>) {
    return value;
  } else if constexpr (std::same_as<To, bool>) {
    return value != From{0};
  } else if constexpr (Complex<To> && Complex<From>) {
    return To(value);
  } else if constexpr (Complex<To>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (Complex<From>) {
    return Convert<To>(value.real());
  } else if constexpr (std::same_as<To, Float16>) {
    return RoundToFloat16(value);
  } else if constexpr (std::same_as<To, BFloat16>) {
    return RoundToBFloat16(static_cast<float>(value));
  } else if constexpr (std::integral<To> && std::floating_point<From>) {
    return Truncate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

namespace element_internal {

template <typename Visitor, typename... Types>
void Visit(DType dtype, Visitor& visitor, TypeList<Types...> /*types*/) {
  (void)((dtype == kDTypeOf<Types> &&
          (visitor.template operator()<Types>(), true)) ||
         ...);
}

}  // namespace element_internal

// Calls visitor<T>() with the element type of `dtype`.
template <typename Visitor>
void VisitDType(DType dtype, Visitor visitor) {
  element_internal::Visit(dtype, visitor, ElementTypes());
}

}  // namespace farhand::internal

#endif  // FARHAND_KERNELS_ELEMENT_H_
