// Functors for arithmetic, with NumPy's edge cases for integers.

#ifndef FARHAND_KERNELS_FUNCTORS_ARITHMETIC_H_
#define FARHAND_KERNELS_FUNCTORS_ARITHMETIC_H_

#include <cmath>
#include <complex>
#include <concepts>
#include <string_view>
#include <type_traits>

#include "kernels/element.h"

namespace farhand::internal::functors {

template <typename T>
concept Number = !std::same_as<T, bool>;

template <typename T>
concept Ordered = !Complex<T>;

// Makes integers unsigned, so that they wrap as NumPy's do.
template <typename T>
FARHAND_HOST_DEVICE auto Wrapping(T value) {
  if constexpr (std::integral<T>) {
    return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
  } else {
    return value;
  }
}

struct Add {
  static constexpr std::string_view kName = "add";
  template <typename T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(Wrapping(a) + Wrapping(b));
  }
};

struct Subtract {
  static constexpr std::string_view kName = "subtract";
  template <Number T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(Wrapping(a) - Wrapping(b));
  }
};

struct Multiply {
  static constexpr std::string_view kName = "multiply";
  template <typename T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    if constexpr (std::same_as<T, bool>) {
      return a && b;
    } else if constexpr (Complex<T>) {
      // As NumPy does; operator* calls a slow routine to rescue infinities.
      return {a.real() * b.real() - a.imag() * b.imag(),
              a.real() * b.imag() + a.imag() * b.real()};
    } else {
      return static_cast<T>(Wrapping(a) * Wrapping(b));
    }
  }
};

struct Divide {
  static constexpr std::string_view kName = "divide";
  template <Inexact T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    return a / b;
  }
};

struct Negative {
  static constexpr std::string_view kName = "negative";
  template <Number T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    return static_cast<T>(-Wrapping(a));
  }
};

struct Abs {
  static constexpr std::string_view kName = "abs";
  template <typename T>
  FARHAND_HOST_DEVICE auto operator()(T a) const {
    if constexpr (Inexact<T>) {
      return std::abs(a);
    } else if constexpr (std::signed_integral<T>) {
      return a < 0 ? Negative()(a) : a;
    } else {
      return a;
    }
  }
};

struct Sign {
  static constexpr std::string_view kName = "sign";
  template <Number T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    if (a == T{0}) return T{0};
    if constexpr (Complex<T>) {
      return a / std::abs(a);
    } else {
      return a > 0 ? T{1} : a != a ? a : static_cast<T>(-1);
    }
  }
};

// It has the divisor's sign. An integer modulo 0 is 0.
struct Remainder {
  static constexpr std::string_view kName = "remainder";
  template <Number T>
    requires Ordered<T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    if constexpr (std::unsigned_integral<T>) {
      return b == 0 ? T{0} : static_cast<T>(a % b);
    } else if constexpr (std::integral<T>) {
      const T rest = b == 0 || b == -1 ? T{0} : static_cast<T>(a % b);
      return rest != 0 && (rest < 0) != (b < 0) ? static_cast<T>(rest + b)
                                                : rest;
    } else {
      const T rest = std::fmod(a, b);
      if (rest == 0) return std::copysign(T{0}, b);
      return (rest < 0) != (b < 0) ? rest + b : rest;
    }
  }
};

// An integer over 0 is 0. With infinities it is floor(a / b), as the array API
// says and NumPy does not.
struct FloorDivide {
  static constexpr std::string_view kName = "floor_divide";
  template <Number T>
    requires Ordered<T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    if constexpr (std::unsigned_integral<T>) {
      return b == 0 ? T{0} : static_cast<T>(a / b);
    } else if constexpr (std::integral<T>) {
      if (b == 0 || b == -1) return Multiply()(a, b);
      return static_cast<T>(a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0));
    } else {
      if (b == 0 || !std::isfinite(a) || !std::isfinite(b)) return a / b;
      // Rounding a / b first could step over an integer: 1 // 0.1 is 9.
      const T rest = std::fmod(a, b);
      const T quotient =
          (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? T{1} : T{0});
      const T below = std::floor(quotient);
      return std::copysign(quotient - below > T{0.5} ? below + 1 : below,
                           a / b);
    }
  }
};

// The kernels refuse a negative integer exponent.
struct Pow {
  static constexpr std::string_view kName = "pow";
  template <Number T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    if constexpr (std::integral<T>) {
      return BySquaring(a, static_cast<std::make_unsigned_t<T>>(b));
    } else if constexpr (Complex<T>) {
      // Small whole powers stay exact: 1j ** 2 is -1.
      const auto size = std::abs(b.real());
      if (b.imag() != 0 || !(size < 100) || size != std::floor(size))
        return std::pow(a, b);
      const T power = BySquaring(a, static_cast<uint64_t>(size));
      return b.real() < 0 ? T{1} / power : power;
    } else {
      return std::pow(a, b);
    }
  }

  template <typename T>
  FARHAND_HOST_DEVICE static T BySquaring(T base, uint64_t exponent) {
    T power = (exponent & 1) != 0 ? base : T{1};
    while ((exponent >>= 1) != 0) {
      base = Multiply()(base, base);
      if ((exponent & 1) != 0) power = Multiply()(power, base);
    }
    return power;
  }
};

struct Real {
  static constexpr std::string_view kName = "real";
  template <Complex T>
  auto operator()(T a) const {
    return a.real();
  }
};

struct Imag {
  static constexpr std::string_view kName = "imag";
  template <Complex T>
  auto operator()(T a) const {
    return a.imag();
  }
};

struct Conj {
  static constexpr std::string_view kName = "conj";
  template <Complex T>
  T operator()(T a) const {
    return std::conj(a);
  }
};

}  // namespace farhand::internal::functors

#endif  // FARHAND_KERNELS_FUNCTORS_ARITHMETIC_H_
