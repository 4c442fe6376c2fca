// The arithmetic of the elementwise ops, on one element, for every backend.
//
// A functor is named for its op, takes Computed<T> values, and accepts just the
// types that the op's definition lets through.

#ifndef FARHAND_KERNELS_FUNCTORS_H_
#define FARHAND_KERNELS_FUNCTORS_H_

#include <concepts>
#include <type_traits>

// IWYU pragma: begin_exports
#include "kernels/functors/activation.h"
#include "kernels/functors/arithmetic.h"
#include "kernels/functors/bitwise.h"
#include "kernels/functors/comparison.h"
#include "kernels/functors/floating.h"
// IWYU pragma: end_exports

namespace farhand::internal::functors {

template <typename Functor, typename T>
struct Specialized {
  using Type = Functor;
};
template <Half T>
struct Specialized<NextAfter, T> {
  using Type = NextHalfAfter<T>;
};

// What computes the functor's op on elements of type T.
template <typename Functor, typename T>
using For = typename Specialized<Functor, T>::Type;

// The output's element type. A 16-bit float stays one.
template <typename Functor, typename T, typename... More>
using OutputOf = std::conditional_t<
    std::same_as<std::invoke_result_t<Functor, Computed<T>, Computed<More>...>,
                 Computed<T>>,
    T, std::invoke_result_t<Functor, Computed<T>, Computed<More>...>>;

// Every backend makes a kernel of each, and one of its own for Pow.
using Unary =
    TypeList<Abs, Acos, Acosh, Asin, Asinh, Atan, Atanh, BitwiseInvert, Ceil,
             Conj, Cos, Cosh, Exp, Expm1, Floor, Gelu, GeluTanh, Imag, IsFinite,
             IsInf, IsNan, Log, Log10, Log1p, Log2, Negative, Real, Round, Sign,
             SignBit, Sin, Sinh, Sqrt, Tan, Tanh, Trunc>;
using Binary =
    TypeList<Add, Atan2, BitwiseAnd, BitwiseOr, BitwiseXor, CopySign, Divide,
             Equal, FloorDivide, Greater, GreaterEqual, Hypot, LeftShift, Less,
             LessEqual, LogAddExp, Maximum, Minimum, Multiply, NextAfter,
             NotEqual, Remainder, RightShift, Subtract>;

}  // namespace farhand::internal::functors

#endif  // FARHAND_KERNELS_FUNCTORS_H_
