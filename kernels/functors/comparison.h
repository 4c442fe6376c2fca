// Functors that compare and classify.

#ifndef FARHAND_KERNELS_FUNCTORS_COMPARISON_H_
#define FARHAND_KERNELS_FUNCTORS_COMPARISON_H_

#include <cmath>
#include <concepts>
#include <string_view>

#include "kernels/functors/arithmetic.h"

namespace farhand::internal::functors {

// A NaN on either side wins.
struct Maximum {
  static constexpr std::string_view kName = "maximum";
  template <Ordered T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    return a >= b || a != a ? a : b;
  }
};

struct Minimum {
  static constexpr std::string_view kName = "minimum";
  template <Ordered T>
  FARHAND_HOST_DEVICE T operator()(T a, T b) const {
    return a <= b || a != a ? a : b;
  }
};

struct Equal {
  static constexpr std::string_view kName = "equal";
  template <typename T>
  FARHAND_HOST_DEVICE bool operator()(T a, T b) const {
    return a == b;
  }
};

struct NotEqual {
  static constexpr std::string_view kName = "not_equal";
  template <typename T>
  FARHAND_HOST_DEVICE bool operator()(T a, T b) const {
    return a != b;
  }
};

struct Less {
  static constexpr std::string_view kName = "less";
  template <Ordered T>
  FARHAND_HOST_DEVICE bool operator()(T a, T b) const {
    return a < b;
  }
};

struct LessEqual {
  static constexpr std::string_view kName = "less_equal";
  template <Ordered T>
  FARHAND_HOST_DEVICE bool operator()(T a, T b) const {
    return a <= b;
  }
};

struct Greater {
  static constexpr std::string_view kName = "greater";
  template <Ordered T>
  FARHAND_HOST_DEVICE bool operator()(T a, T b) const {
    return a > b;
  }
};

struct GreaterEqual {
  static constexpr std::string_view kName = "greater_equal";
  template <Ordered T>
  FARHAND_HOST_DEVICE bool operator()(T a, T b) const {
    return a >= b;
  }
};

struct IsFinite {
  static constexpr std::string_view kName = "isfinite";
  template <Inexact T>
  FARHAND_HOST_DEVICE bool operator()(T a) const {
    if constexpr (Complex<T>) {
      return std::isfinite(a.real()) && std::isfinite(a.imag());
    } else {
      return std::isfinite(a);
    }
  }
};

struct IsInf {
  static constexpr std::string_view kName = "isinf";
  template <Inexact T>
  FARHAND_HOST_DEVICE bool operator()(T a) const {
    if constexpr (Complex<T>) {
      return std::isinf(a.real()) || std::isinf(a.imag());
    } else {
      return std::isinf(a);
    }
  }
};

struct IsNan {
  static constexpr std::string_view kName = "isnan";
  template <Inexact T>
  FARHAND_HOST_DEVICE bool operator()(T a) const {
    return a != a;
  }
};

struct SignBit {
  static constexpr std::string_view kName = "signbit";
  template <std::floating_point T>
  FARHAND_HOST_DEVICE bool operator()(T a) const {
    return std::signbit(a);
  }
};

}  // namespace farhand::internal::functors

#endif  // FARHAND_KERNELS_FUNCTORS_COMPARISON_H_
