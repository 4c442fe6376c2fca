// Functors for the functions of floating-point numbers.

#ifndef FARHAND_KERNELS_FUNCTORS_FLOATING_H_
#define FARHAND_KERNELS_FUNCTORS_FLOATING_H_

#include <cmath>
#include <complex>
#include <concepts>
#include <numbers>
#include <string_view>

#include "kernels/functors/arithmetic.h"

namespace farhand::internal::functors {

// A functor that is std::`call`, whose name its op has too.
#define FARHAND_STD_FUNCTOR(Name, call, Takes)                  \
  struct Name {                                                 \
    static constexpr std::string_view kName = #call;            \
    template <Takes T, std::same_as<T>... More>                 \
    FARHAND_HOST_DEVICE T operator()(T a, More... more) const { \
      return std::call(a, more...);                             \
    }                                                           \
  }
FARHAND_STD_FUNCTOR(Acos, acos, Inexact);
FARHAND_STD_FUNCTOR(Acosh, acosh, Inexact);
FARHAND_STD_FUNCTOR(Asin, asin, Inexact);
FARHAND_STD_FUNCTOR(Asinh, asinh, Inexact);
FARHAND_STD_FUNCTOR(Atan, atan, Inexact);
FARHAND_STD_FUNCTOR(Atanh, atanh, Inexact);
FARHAND_STD_FUNCTOR(Cos, cos, Inexact);
FARHAND_STD_FUNCTOR(Cosh, cosh, Inexact);
FARHAND_STD_FUNCTOR(Exp, exp, Inexact);
FARHAND_STD_FUNCTOR(Log, log, Inexact);
FARHAND_STD_FUNCTOR(Log10, log10, Inexact);
FARHAND_STD_FUNCTOR(Sin, sin, Inexact);
FARHAND_STD_FUNCTOR(Sinh, sinh, Inexact);
FARHAND_STD_FUNCTOR(Sqrt, sqrt, Inexact);
FARHAND_STD_FUNCTOR(Tan, tan, Inexact);
FARHAND_STD_FUNCTOR(Tanh, tanh, Inexact);
FARHAND_STD_FUNCTOR(Atan2, atan2, std::floating_point);
FARHAND_STD_FUNCTOR(CopySign, copysign, std::floating_point);
FARHAND_STD_FUNCTOR(Hypot, hypot, std::floating_point);
FARHAND_STD_FUNCTOR(NextAfter, nextafter, std::floating_point);
#undef FARHAND_STD_FUNCTOR

// A step of a 16-bit float, not of the float that it is computed in.
template <Half T>
struct NextHalfAfter {
  FARHAND_HOST_DEVICE float operator()(float a, float b) const {
    if (a != a) return a;
    if (a == b || b != b) return b;
    T next = Convert<T>(a == 0 ? std::copysign(a, b) : a);
    next.bits += a == 0 || (a < b) == (a > 0) ? 1 : -1;
    return Load(&next);
  }
};

struct Expm1 {
  static constexpr std::string_view kName = "expm1";
  template <Inexact T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    if constexpr (Complex<T>) {
      if (a == T{0} || !(std::abs(a) < 1)) return std::exp(a) - T{1};
      const auto half = std::sin(a.imag() / 2);
      return {std::expm1(a.real()) * std::cos(a.imag()) - 2 * half * half,
              std::exp(a.real()) * std::sin(a.imag())};
    } else {
      return std::expm1(a);
    }
  }
};

struct Log1p {
  static constexpr std::string_view kName = "log1p";
  template <Inexact T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    if constexpr (Complex<T>) {
      const T log = std::log(T{a.real() + 1, a.imag()});
      if (!(std::abs(a) < 0.5)) return log;
      return {std::log1p(2 * a.real() + std::norm(a)) / 2, log.imag()};
    } else {
      return std::log1p(a);
    }
  }
};

struct Log2 {
  static constexpr std::string_view kName = "log2";
  template <Inexact T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    if constexpr (Complex<T>) {
      return std::log(a) / std::numbers::ln2_v<typename T::value_type>;
    } else {
      return std::log2(a);
    }
  }
};

struct LogAddExp {
  static constexpr std::string_view kName = "logaddexp";
  template <std::floating_point T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    const T gap = a == b ? T{0} : std::abs(a - b);  // Infinities may be equal.
    return (a > b ? a : b) + std::log1p(std::exp(-gap));
  }
};

// These leave integers as they are.
struct Ceil {
  static constexpr std::string_view kName = "ceil";
  template <Ordered T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    if constexpr (std::floating_point<T>) a = std::ceil(a);
    return a;
  }
};

struct Floor {
  static constexpr std::string_view kName = "floor";
  template <Ordered T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    if constexpr (std::floating_point<T>) a = std::floor(a);
    return a;
  }
};

struct Trunc {
  static constexpr std::string_view kName = "trunc";
  template <Ordered T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    if constexpr (std::floating_point<T>) a = std::trunc(a);
    return a;
  }
};

// Halves go to the even neighbour.
struct Round {
  static constexpr std::string_view kName = "round";
  template <typename T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    if constexpr (std::floating_point<T>) a = std::rint(a);
    if constexpr (Complex<T>) a = {std::rint(a.real()), std::rint(a.imag())};
    return a;
  }
};

}  // namespace farhand::internal::functors

#endif  // FARHAND_KERNELS_FUNCTORS_FLOATING_H_
