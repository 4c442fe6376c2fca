// The arithmetic of the elementwise ops, on one element, for every backend.
//
// A functor is named for its op, takes Computed<T> values, and accepts just the
// types that the op's definition lets through.

#ifndef FARHAND_KERNELS_FUNCTORS_H_
#define FARHAND_KERNELS_FUNCTORS_H_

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

struct Exp {
  static constexpr std::string_view kName = "exp";
  template <Inexact T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    return std::exp(a);
  }
};

struct Log {
  static constexpr std::string_view kName = "log";
  template <Inexact T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    return std::log(a);
  }
};

struct Sqrt {
  static constexpr std::string_view kName = "sqrt";
  template <Inexact T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    return std::sqrt(a);
  }
};

struct Tanh {
  static constexpr std::string_view kName = "tanh";
  template <Inexact T>
  FARHAND_HOST_DEVICE T operator()(T a) const {
    return std::tanh(a);
  }
};

// The output is bool if the functor says so, and else like the inputs.
template <typename Functor, typename T, typename... More>
using OutputOf = std::conditional_t<
    std::same_as<std::invoke_result_t<Functor, Computed<T>, Computed<More>...>,
                 bool>,
    bool, T>;

// Every backend makes a kernel of each.
using Unary = TypeList<Negative, Exp, Log, Sqrt, Tanh>;
using Binary =
    TypeList<Add, Subtract, Multiply, Divide, Maximum, Minimum, Equal, NotEqual,
             Less, LessEqual, Greater, GreaterEqual>;

}  // namespace farhand::internal::functors

#endif  // FARHAND_KERNELS_FUNCTORS_H_
