#include "ops/shape_rules.h"

#include <algorithm>

#include "absl/numeric/int128.h"
#include "base/errors.h"
#include "ops/op_def.h"

namespace farhand::internal {

absl::StatusOr<Shape> BroadcastShapes(absl::Span<const int64_t> a,
                                      absl::Span<const int64_t> b) {
  const auto longer = a.size() >= b.size() ? a : b;
  const auto shorter = a.size() >= b.size() ? b : a;
  Shape shape(longer.begin(), longer.end());
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& size = shape[longer.size() - shorter.size() + axis];
    if (size == 1) {
      size = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != size) {
      return Invalid("shapes ", FormatShape(a), " and ", FormatShape(b),
                     " do not broadcast");
    }
  }
  return shape;
}

absl::Status CheckBroadcastsTo(const Shape& shape, const Shape& wanted) {
  const absl::StatusOr<Shape> both = BroadcastShapes(shape, wanted);
  if (both.ok() && *both == wanted) return absl::OkStatus();
  return Invalid("shape ", FormatShape(shape), " does not broadcast to ",
                 FormatShape(wanted));
}

absl::StatusOr<Shape> ReshapedShape(const TensorSpec& input,
                                    const Shape& wanted) {
  TensorSpec output = {input.dtype, wanted};
  const auto unknown = std::ranges::find(output.shape, -1);
  const bool infers = unknown != output.shape.end();
  if (infers) *unknown = 1;
  FARHAND_RETURN_IF_ERROR(output.Validate());
  const bool ambiguous = infers && output.elements() == 0;
  if (infers && !ambiguous) *unknown = input.elements() / output.elements();
  if (ambiguous || output.elements() != input.elements()) {
    return Invalid("cannot turn shape ", FormatShape(input.shape), " into ",
                   FormatShape(wanted));
  }
  return output.shape;
}

absl::StatusOr<int> NormalizeAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    return Tagged(Mistake::kAxis,
                  Invalid("axis ", axis, " is out of range for rank ", rank));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

absl::StatusOr<AxisSet> NormalizeAxes(absl::Span<const int64_t> axes,
                                      int rank) {
  AxisSet set;
  for (const int64_t given : axes) {
    FARHAND_ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given, rank));
    if (set[axis]) return Invalid("axis ", axis, " is given twice");
    set[axis] = true;
  }
  return set;
}

absl::StatusOr<int> AxisAttr(const Attrs& attrs, int rank) {
  return NormalizeAxis(FindScalarAttr<int64_t>(attrs, "axis").value_or(0),
                       rank);
}

absl::StatusOr<AxisSet> ReducedAxes(const Attrs& attrs, int rank) {
  if (const Shape* const axes = FindAttr<Shape>(attrs, "axes"))
    return NormalizeAxes(*axes, rank);
  if (const auto axis = FindScalarAttr<int64_t>(attrs, "axis"))
    return NormalizeAxes({*axis}, rank);
  return AxisSet((uint64_t{1} << rank) - 1);
}

absl::StatusOr<Shape> GatheredShape(const TensorSpec& source,
                                    const TensorSpec& indices,
                                    const Attrs& attrs) {
  if (indices.dtype != DType::kInt64)
    return Tagged(Mistake::kType, Invalid("indices must be integers, not ",
                                          DTypeName(indices.dtype)));
  FARHAND_ASSIGN_OR_RETURN(const int axis, AxisAttr(attrs, source.rank()));
  TensorSpec picked = source;
  picked.shape.insert(picked.shape.erase(picked.shape.begin() + axis),
                      indices.shape.begin(), indices.shape.end());
  FARHAND_RETURN_IF_ERROR(picked.Validate());
  return picked.shape;
}

absl::StatusOr<Layout> RegionAttrs(const Attrs& attrs, DType dtype,
                                   int64_t elements) {
  const TensorSpec region = {dtype, *FindAttr<Shape>(attrs, "shape")};
  Layout layout = {*FindAttr<Shape>(attrs, "strides"),
                   *FindScalarAttr<int64_t>(attrs, "offset")};
  FARHAND_RETURN_IF_ERROR(region.Validate());
  if (layout.strides.size() != region.shape.size())
    return Invalid("shape and strides differ in length");
  if (region.elements() == 0) return Layout{Strides(region.rank(), 0)};

  absl::int128 low = layout.offset;
  absl::int128 high = low;
  for (int axis = 0; axis < region.rank(); ++axis) {
    int64_t& stride = layout.strides[axis];
    if (region.shape[axis] == 1) stride = 0;  // So that it cannot overflow.
    (stride < 0 ? low : high) +=
        absl::int128(stride) * (region.shape[axis] - 1);
  }
  if (low >= 0 && high < elements) return layout;
  return Invalid("shape ", FormatShape(region.shape), " with strides ",
                 FormatShape(layout.strides), " and offset ", layout.offset,
                 " reaches outside ", elements, " elements");
}

absl::Status NotDefinedFor(DType dtype) {
  return Tagged(Mistake::kType, Invalid("not defined for ", DTypeName(dtype)));
}

}  // namespace farhand::internal
