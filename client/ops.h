// Ops on tensors. Each returns at once, with a tensor that may not exist yet.
//
// Broadcasting, promotion and edge cases follow NumPy 2. An op runs on the
// device of its first tensor that is not 0-d; an input from another device is
// copied there once, and that mirror is kept while the input lives. A wrong
// shape or dtype shows in the result's status() at once; any other error, when
// the result or a dependent is read.

#ifndef FARHAND_CLIENT_OPS_H_
#define FARHAND_CLIENT_OPS_H_

#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "client/tensor.h"

namespace farhand {

// Floats become integers by truncation, and NaN becomes 0. A complex tensor can
// become only complex or bool.
Tensor Cast(const Tensor& x, DType dtype);

// ---- Elementwise. At least one operand must be a tensor ----

Tensor Add(const Operand& a, const Operand& b);
Tensor Subtract(const Operand& a, const Operand& b);
Tensor Multiply(const Operand& a, const Operand& b);
Tensor Divide(const Operand& a, const Operand& b);  // Integers give float64.
Tensor Maximum(const Operand& a, const Operand& b);
Tensor Minimum(const Operand& a, const Operand& b);

Tensor FloorDivide(const Operand& a, const Operand& b);
Tensor Remainder(const Operand& a, const Operand& b);
Tensor Pow(const Operand& a, const Operand& b);
Tensor Atan2(const Operand& a, const Operand& b);
Tensor Hypot(const Operand& a, const Operand& b);
Tensor LogAddExp(const Operand& a, const Operand& b);
Tensor CopySign(const Operand& a, const Operand& b);
Tensor NextAfter(const Operand& a, const Operand& b);
Tensor BitwiseAnd(const Operand& a, const Operand& b);
Tensor BitwiseOr(const Operand& a, const Operand& b);
Tensor BitwiseXor(const Operand& a, const Operand& b);
Tensor BitwiseLeftShift(const Operand& a, const Operand& b);
Tensor BitwiseRightShift(const Operand& a, const Operand& b);

Tensor Equal(const Operand& a, const Operand& b);
Tensor NotEqual(const Operand& a, const Operand& b);
Tensor Less(const Operand& a, const Operand& b);
Tensor LessEqual(const Operand& a, const Operand& b);
Tensor Greater(const Operand& a, const Operand& b);
Tensor GreaterEqual(const Operand& a, const Operand& b);

Tensor Where(const Tensor& condition, const Operand& if_true,
             const Operand& if_false);

Tensor Negative(const Tensor& x);
Tensor Exp(const Tensor& x);
Tensor Log(const Tensor& x);
Tensor Sqrt(const Tensor& x);
Tensor Tanh(const Tensor& x);
Tensor Abs(const Tensor& x);
Tensor Sign(const Tensor& x);
Tensor Ceil(const Tensor& x);
Tensor Floor(const Tensor& x);
Tensor Trunc(const Tensor& x);
Tensor Round(const Tensor& x);
Tensor Expm1(const Tensor& x);
Tensor Log1p(const Tensor& x);
Tensor Log2(const Tensor& x);
Tensor Log10(const Tensor& x);
Tensor Sin(const Tensor& x);
Tensor Cos(const Tensor& x);
Tensor Tan(const Tensor& x);
Tensor Asin(const Tensor& x);
Tensor Acos(const Tensor& x);
Tensor Atan(const Tensor& x);
Tensor Sinh(const Tensor& x);
Tensor Cosh(const Tensor& x);
Tensor Asinh(const Tensor& x);
Tensor Acosh(const Tensor& x);
Tensor Atanh(const Tensor& x);
Tensor IsFinite(const Tensor& x);
Tensor IsInf(const Tensor& x);
Tensor IsNan(const Tensor& x);
Tensor SignBit(const Tensor& x);
Tensor BitwiseInvert(const Tensor& x);

// Of complex tensors only.
Tensor Real(const Tensor& x);
Tensor Imag(const Tensor& x);
Tensor Conj(const Tensor& x);

[[gnu::always_inline]] inline Tensor operator+(const Operand& a,
                                               const Operand& b) {
  return Add(a, b);
}
[[gnu::always_inline]] inline Tensor operator-(const Operand& a,
                                               const Operand& b) {
  return Subtract(a, b);
}
[[gnu::always_inline]] inline Tensor operator*(const Operand& a,
                                               const Operand& b) {
  return Multiply(a, b);
}
[[gnu::always_inline]] inline Tensor operator/(const Operand& a,
                                               const Operand& b) {
  return Divide(a, b);
}
[[gnu::always_inline]] inline Tensor operator-(const Tensor& x) {
  return Negative(x);
}

// ---- Reductions, over every axis or those given. Negative axes count back
// ----

Tensor Sum(const Tensor& x);
Tensor Sum(const Tensor& x, const Shape& axes, bool keepdims = false);
Tensor Prod(const Tensor& x);
Tensor Prod(const Tensor& x, const Shape& axes, bool keepdims = false);
Tensor Mean(const Tensor& x);
Tensor Mean(const Tensor& x, const Shape& axes, bool keepdims = false);
Tensor Max(const Tensor& x);
Tensor Max(const Tensor& x, const Shape& axes, bool keepdims = false);
Tensor Min(const Tensor& x);
Tensor Min(const Tensor& x, const Shape& axes, bool keepdims = false);

// Without an axis, the index is into the flattened tensor.
Tensor ArgMax(const Tensor& x, std::optional<int64_t> axis = std::nullopt,
              bool keepdims = false);
Tensor ArgMin(const Tensor& x, std::optional<int64_t> axis = std::nullopt,
              bool keepdims = false);

// ---- Along one axis ----

Tensor CumulativeSum(const Tensor& x, int64_t axis = -1);
Tensor CumulativeProd(const Tensor& x, int64_t axis = -1);

// Where each value would go in a sorted vector: before its equals, or after.
Tensor SearchSorted(const Tensor& sorted, const Operand& values,
                    bool right = false);

// Stable in either direction. NaN counts as the largest value.
Tensor Sort(const Tensor& x, int64_t axis = -1, bool descending = false);
Tensor ArgSort(const Tensor& x, int64_t axis = -1, bool descending = false);

// ---- Views, which share their input's memory ----

// One range for each of the leading axes.
Tensor Slice(const Tensor& x, absl::Span<const Range> ranges);

// Reverses the axes, or puts them in the order given.
Tensor Transpose(const Tensor& x);
Tensor Transpose(const Tensor& x, const Shape& axes);

Tensor BroadcastTo(const Tensor& x, const Shape& shape);

// Elements of `x`, counted in row-major order: the first is at `offset`, and a
// step along an axis of `shape` moves by its stride.
struct Region {
  friend bool operator==(const Region&, const Region&) = default;
  Shape shape;
  Shape strides;
  int64_t offset = 0;
};
Tensor AsStrided(const Tensor& x, const Region& region);

// One dimension may be -1. Copies unless `x` is row-major.
Tensor Reshape(const Tensor& x, const Shape& shape);

// ---- The rest ----

Tensor Concat(absl::Span<const Tensor> parts, int64_t axis = 0);

// NumPy's take. An index that is out of bounds gives OutOfRange at the read.
Tensor Gather(const Tensor& x, const Tensor& indices, int64_t axis = 0);

// `x`, with what Gather() would pick replaced by `updates`, which are broadcast
// and cast to fit. Where an index repeats, the last wins.
Tensor Scatter(const Tensor& x, const Tensor& indices, const Tensor& updates,
               int64_t axis = 0);

// Likewise for a region, which must not overlap itself.
Tensor Assign(const Tensor& x, const Region& region, const Tensor& updates);

// Batch axes broadcast. A vector is a row on the left, a column on the right.
Tensor MatMul(const Tensor& a, const Tensor& b);

}  // namespace farhand

#endif  // FARHAND_CLIENT_OPS_H_
