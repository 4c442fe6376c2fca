// Rules that several ops and their kernels share.

#ifndef FARHAND_OPS_SHAPE_RULES_H_
#define FARHAND_OPS_SHAPE_RULES_H_

#include <bitset>
#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ops/attrs.h"
#include "tensor/strided_tensor.h"
#include "tensor/tensor_spec.h"

namespace farhand::internal {

using AxisSet = std::bitset<kMaxRank>;

absl::StatusOr<Shape> BroadcastShapes(absl::Span<const int64_t> a,
                                      absl::Span<const int64_t> b);

absl::Status CheckBroadcastsTo(const Shape& shape, const Shape& wanted);

// `wanted`, with a size of -1 replaced by whatever gives as many elements as
// `input` has. Fails if no size does.
absl::StatusOr<Shape> ReshapedShape(const TensorSpec& input,
                                    const Shape& wanted);

// All but the last two axes.
inline absl::Span<const int64_t> BatchOf(const Shape& shape) {
  return absl::MakeSpan(shape).first(shape.size() < 2 ? 0 : shape.size() - 2);
}

// A negative axis counts from the end.
absl::StatusOr<int> NormalizeAxis(int64_t axis, int rank);

// Refuses repeats.
absl::StatusOr<AxisSet> NormalizeAxes(absl::Span<const int64_t> axes, int rank);

// The attribute "axis", which defaults to 0.
absl::StatusOr<int> AxisAttr(const Attrs& attrs, int rank);

// What a reduction runs over: "axes", else "axis", else every axis.
absl::StatusOr<AxisSet> ReducedAxes(const Attrs& attrs, int rank);

// The shape of what `indices` pick from `source` along the attribute "axis".
absl::StatusOr<Shape> GatheredShape(const TensorSpec& source,
                                    const TensorSpec& indices,
                                    const Attrs& attrs);

// The attributes "shape", "strides" and "offset" as a layout over `elements` of
// `dtype` in a row. Fails if it would reach outside them.
absl::StatusOr<Layout> RegionAttrs(const Attrs& attrs, DType dtype,
                                   int64_t elements);

absl::Status NotDefinedFor(DType dtype);

}  // namespace farhand::internal

#endif  // FARHAND_OPS_SHAPE_RULES_H_
