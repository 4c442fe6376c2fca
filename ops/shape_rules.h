// Rules that several ops and their kernels share.

#ifndef FARHAND_OPS_SHAPE_RULES_H_
#define FARHAND_OPS_SHAPE_RULES_H_

#include <bitset>
#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ops/attrs.h"
#include "tensor/tensor_spec.h"

namespace farhand::internal {

using AxisSet = std::bitset<kMaxRank>;

absl::StatusOr<Shape> BroadcastShapes(absl::Span<const int64_t> a,
                                      absl::Span<const int64_t> b);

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

absl::Status NotDefinedFor(DType dtype);

}  // namespace farhand::internal

#endif  // FARHAND_OPS_SHAPE_RULES_H_
