#include "client/ops.h"

#include <limits>
#include <numeric>
#include <string_view>
#include <vector>

#include "client/session_core.h"

namespace farhand {
namespace {

Tensor Apply(std::string_view op, absl::Span<const Operand> inputs,
             const Attrs& attrs = {}) {
  return internal::SessionCore::Apply(op, inputs, attrs);
}

Tensor Reduce(std::string_view op, const Tensor& x, const Shape& axes,
              bool keepdims) {
  return Apply(op, {x}, {{"axes", axes}, {"keepdims", keepdims}});
}

Tensor FindExtreme(std::string_view op, const Tensor& x,
                   std::optional<int64_t> axis, bool keepdims) {
  Attrs attrs = {{"keepdims", keepdims}};
  if (axis.has_value()) attrs.emplace("axis", *axis);
  return Apply(op, {x}, attrs);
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
  return Apply(
      "scatter",
      {x, updates.dtype() == x.dtype() ? updates : Cast(updates, x.dtype()),
       indices},
      {{"axis", axis}});
}

Tensor MatMul(const Tensor& a, const Tensor& b) {
  return Apply("matmul", {a, b});
}

}  // namespace farhand
