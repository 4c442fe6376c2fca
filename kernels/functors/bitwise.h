// Functors on the bits of integers and bool.

#ifndef FARHAND_KERNELS_FUNCTORS_BITWISE_H_
#define FARHAND_KERNELS_FUNCTORS_BITWISE_H_

#include <concepts>
#include <string_view>

#include "kernels/functors/arithmetic.h"

namespace farhand::internal::functors {

struct BitwiseAnd {
  static constexpr std::string_view kName = "bitwise_and";
  template <std::integral T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(a & b);
  }
};

struct BitwiseOr {
  static constexpr std::string_view kName = "bitwise_or";
  template <std::integral T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(a | b);
  }
};

struct BitwiseXor {
  static constexpr std::string_view kName = "bitwise_xor";
  template <std::integral T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(a ^ b);
  }
};

struct BitwiseInvert {
  static constexpr std::string_view kName = "bitwise_invert";
  template <std::integral T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    if constexpr (std::same_as<T, bool>) {
      return !a;
    } else {
      return static_cast<T>(~a);
    }
  }
};

// As in NumPy, a count that is too large or negative shifts every bit out.
template <typename T>
FARHAND_HOST_DEVICE bool ShiftsAllOut(T count) {
  return static_cast<std::make_unsigned_t<T>>(count) >= 8 * sizeof(T);
}

struct LeftShift {
  static constexpr std::string_view kName = "bitwise_left_shift";
  template <std::integral T>
    requires Number<T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    return ShiftsAllOut(b) ? T{0} : static_cast<T>(Wrapping(a) << b);
  }
};

struct RightShift {
  static constexpr std::string_view kName = "bitwise_right_shift";
  template <std::integral T>
    requires Number<T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(ShiftsAllOut(b) ? a >> (8 * sizeof(T) - 1) >> 1
                                          : a >> b);
  }
};

}  // namespace farhand::internal::functors

#endif  // FARHAND_KERNELS_FUNCTORS_BITWISE_H_
