#include "client/ops.h"

#include <limits>
#include <numeric>
#include <string_view>
#include <vector>

#include "client/core/apply.h"

namespace farhand {
namespace {

using internal::Apply;

// These two are inlined, so that Apply() sees the user's return address.
[[gnu::always_inline]] inline Tensor Reduce(std::string_view op,
                                            const Tensor& x, const Shape& axes,
                                            bool keepdims) {
  return Apply(op, {x}, {{"axes", axes}, {"keepdims", keepdims}});
}

[[gnu::always_inline]] inline Tensor FindExtreme(std::string_view op,
                                                 const Tensor& x,
                                                 std::optional<int64_t> axis,
                                                 bool keepdims) {
  Attrs attrs = {{"keepdims", keepdims}};
  if (axis.has_value()) attrs.emplace("axis", *axis);
  return Apply(op, {x}, attrs);
}

Attrs AttrsOf(const Region& region) {
  return {{"shape", region.shape},
          {"strides", region.strides},
          {"offset", region.offset}};
}

Tensor AsDTypeOf(const Tensor& x, const Tensor& updates) {
  return updates.dtype() == x.dtype() ? updates : Cast(updates, x.dtype());
}

}  // namespace

Tensor Cast(const Tensor& x, DType dtype) {
  return Apply("cast", {x}, {{"dtype", dtype}});
}

Tensor Add(const Operand& a, const Operand& b) { return Apply("add", {a, b}); }
Tensor Subtract(const Operand& a, const Operand& b) {
  return Apply("subtract", {a, b});
}
Tensor Multiply(const Operand& a, const Operand& b) {
  return Apply("multiply", {a, b});
}
Tensor Divide(const Operand& a, const Operand& b) {
  return Apply("divide", {a, b});
}
Tensor Maximum(const Operand& a, const Operand& b) {
  return Apply("maximum", {a, b});
}
Tensor Minimum(const Operand& a, const Operand& b) {
  return Apply("minimum", {a, b});
}
Tensor FloorDivide(const Operand& a, const Operand& b) {
  return Apply("floor_divide", {a, b});
}
Tensor Remainder(const Operand& a, const Operand& b) {
  return Apply("remainder", {a, b});
}
Tensor Pow(const Operand& a, const Operand& b) { return Apply("pow", {a, b}); }
Tensor Atan2(const Operand& a, const Operand& b) {
  return Apply("atan2", {a, b});
}
Tensor Hypot(const Operand& a, const Operand& b) {
  return Apply("hypot", {a, b});
}
Tensor LogAddExp(const Operand& a, const Operand& b) {
  return Apply("logaddexp", {a, b});
}
Tensor CopySign(const Operand& a, const Operand& b) {
  return Apply("copysign", {a, b});
}
Tensor NextAfter(const Operand& a, const Operand& b) {
  return Apply("nextafter", {a, b});
}
Tensor BitwiseAnd(const Operand& a, const Operand& b) {
  return Apply("bitwise_and", {a, b});
}
Tensor BitwiseOr(const Operand& a, const Operand& b) {
  return Apply("bitwise_or", {a, b});
}
Tensor BitwiseXor(const Operand& a, const Operand& b) {
  return Apply("bitwise_xor", {a, b});
}
Tensor BitwiseLeftShift(const Operand& a, const Operand& b) {
  return Apply("bitwise_left_shift", {a, b});
}
Tensor BitwiseRightShift(const Operand& a, const Operand& b) {
  return Apply("bitwise_right_shift", {a, b});
}
Tensor Equal(const Operand& a, const Operand& b) {
  return Apply("equal", {a, b});
}
Tensor NotEqual(const Operand& a, const Operand& b) {
  return Apply("not_equal", {a, b});
}
Tensor Less(const Operand& a, const Operand& b) {
  return Apply("less", {a, b});
}
Tensor LessEqual(const Operand& a, const Operand& b) {
  return Apply("less_equal", {a, b});
}
Tensor Greater(const Operand& a, const Operand& b) {
  return Apply("greater", {a, b});
}
Tensor GreaterEqual(const Operand& a, const Operand& b) {
  return Apply("greater_equal", {a, b});
}

Tensor Where(const Tensor& condition, const Operand& if_true,
             const Operand& if_false) {
  return Apply("where", {condition, if_true, if_false});
}

Tensor Negative(const Tensor& x) { return Apply("negative", {x}); }
Tensor Exp(const Tensor& x) { return Apply("exp", {x}); }
Tensor Log(const Tensor& x) { return Apply("log", {x}); }
Tensor Sqrt(const Tensor& x) { return Apply("sqrt", {x}); }
Tensor Tanh(const Tensor& x) { return Apply("tanh", {x}); }

Tensor Abs(const Tensor& x) { return Apply("abs", {x}); }
Tensor Sign(const Tensor& x) { return Apply("sign", {x}); }
Tensor Ceil(const Tensor& x) { return Apply("ceil", {x}); }
Tensor Floor(const Tensor& x) { return Apply("floor", {x}); }
Tensor Trunc(const Tensor& x) { return Apply("trunc", {x}); }
Tensor Round(const Tensor& x) { return Apply("round", {x}); }
Tensor Expm1(const Tensor& x) { return Apply("expm1", {x}); }
Tensor Log1p(const Tensor& x) { return Apply("log1p", {x}); }
Tensor Log2(const Tensor& x) { return Apply("log2", {x}); }
Tensor Log10(const Tensor& x) { return Apply("log10", {x}); }
Tensor Sin(const Tensor& x) { return Apply("sin", {x}); }
Tensor Cos(const Tensor& x) { return Apply("cos", {x}); }
Tensor Tan(const Tensor& x) { return Apply("tan", {x}); }
Tensor Asin(const Tensor& x) { return Apply("asin", {x}); }
Tensor Acos(const Tensor& x) { return Apply("acos", {x}); }
Tensor Atan(const Tensor& x) { return Apply("atan", {x}); }
Tensor Sinh(const Tensor& x) { return Apply("sinh", {x}); }
Tensor Cosh(const Tensor& x) { return Apply("cosh", {x}); }
Tensor Asinh(const Tensor& x) { return Apply("asinh", {x}); }
Tensor Acosh(const Tensor& x) { return Apply("acosh", {x}); }
Tensor Atanh(const Tensor& x) { return Apply("atanh", {x}); }
Tensor IsFinite(const Tensor& x) { return Apply("isfinite", {x}); }
Tensor IsInf(const Tensor& x) { return Apply("isinf", {x}); }
Tensor IsNan(const Tensor& x) { return Apply("isnan", {x}); }
Tensor SignBit(const Tensor& x) { return Apply("signbit", {x}); }
Tensor BitwiseInvert(const Tensor& x) { return Apply("bitwise_invert", {x}); }
Tensor Real(const Tensor& x) { return Apply("real", {x}); }
Tensor Imag(const Tensor& x) { return Apply("imag", {x}); }
Tensor Conj(const Tensor& x) { return Apply("conj", {x}); }

Tensor Sum(const Tensor& x) { return Apply("sum", {x}); }
Tensor Sum(const Tensor& x, const Shape& axes, bool keepdims) {
  return Reduce("sum", x, axes, keepdims);
}
Tensor Prod(const Tensor& x) { return Apply("prod", {x}); }
Tensor Prod(const Tensor& x, const Shape& axes, bool keepdims) {
  return Reduce("prod", x, axes, keepdims);
}
Tensor Mean(const Tensor& x) { return Apply("mean", {x}); }
Tensor Mean(const Tensor& x, const Shape& axes, bool keepdims) {
  return Reduce("mean", x, axes, keepdims);
}
Tensor Max(const Tensor& x) { return Apply("max", {x}); }
Tensor Max(const Tensor& x, const Shape& axes, bool keepdims) {
  return Reduce("max", x, axes, keepdims);
}
Tensor Min(const Tensor& x) { return Apply("min", {x}); }
Tensor Min(const Tensor& x, const Shape& axes, bool keepdims) {
  return Reduce("min", x, axes, keepdims);
}
Tensor ArgMax(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return FindExtreme("argmax", x, axis, keepdims);
}
Tensor ArgMin(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return FindExtreme("argmin", x, axis, keepdims);
}

Tensor CumulativeSum(const Tensor& x, int64_t axis) {
  return Apply("cumulative_sum", {x}, {{"axis", axis}});
}
Tensor CumulativeProd(const Tensor& x, int64_t axis) {
  return Apply("cumulative_prod", {x}, {{"axis", axis}});
}
Tensor SearchSorted(const Tensor& sorted, const Operand& values, bool right) {
  return Apply("searchsorted", {sorted, values}, {{"right", right}});
}
Tensor Sort(const Tensor& x, int64_t axis, bool descending) {
  return Apply("sort", {x}, {{"axis", axis}, {"descending", descending}});
}
Tensor ArgSort(const Tensor& x, int64_t axis, bool descending) {
  return Apply("argsort", {x}, {{"axis", axis}, {"descending", descending}});
}

Tensor Slice(const Tensor& x, absl::Span<const Range> ranges) {
  // Bounds are clamped, so these stand for the two ends.
  constexpr int64_t kBefore = std::numeric_limits<int64_t>::min();
  constexpr int64_t kAfter = std::numeric_limits<int64_t>::max();
  Shape starts;
  Shape stops;
  Shape steps;
  for (const Range& range : ranges) {
    starts.push_back(range.start.value_or(range.step > 0 ? kBefore : kAfter));
    stops.push_back(range.stop.value_or(range.step > 0 ? kAfter : kBefore));
    steps.push_back(range.step);
  }
  return Apply("slice", {x},
               {{"starts", starts}, {"stops", stops}, {"steps", steps}});
}

Tensor Transpose(const Tensor& x) {
  Shape axes(x.shape().size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  return Transpose(x, axes);
}

Tensor Transpose(const Tensor& x, const Shape& axes) {
  return Apply("transpose", {x}, {{"axes", axes}});
}

Tensor BroadcastTo(const Tensor& x, const Shape& shape) {
  return Apply("broadcast_to", {x}, {{"shape", shape}});
}

Tensor AsStrided(const Tensor& x, const Region& region) {
  return Apply("as_strided", {x.shape().size() == 1 ? x : Reshape(x, {-1})},
               AttrsOf(region));
}

Tensor Reshape(const Tensor& x, const Shape& shape) {
  return Apply("reshape", {x}, {{"shape", shape}});
}

Tensor Concat(absl::Span<const Tensor> parts, int64_t axis) {
  return Apply("concat", std::vector<Operand>(parts.begin(), parts.end()),
               {{"axis", axis}});
}

Tensor Gather(const Tensor& x, const Tensor& indices, int64_t axis) {
  return Apply("gather", {x, indices}, {{"axis", axis}});
}

Tensor Scatter(const Tensor& x, const Tensor& indices, const Tensor& updates,
               int64_t axis) {
  return Apply("scatter", {x, AsDTypeOf(x, updates), indices},
               {{"axis", axis}});
}

Tensor Assign(const Tensor& x, const Region& region, const Tensor& updates) {
  return Apply("assign", {x, AsDTypeOf(x, updates)}, AttrsOf(region));
}

Tensor MatMul(const Tensor& a, const Tensor& b) {
  return Apply("matmul", {a, b});
}

}  // namespace farhand
