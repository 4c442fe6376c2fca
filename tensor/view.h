// The arithmetic of views: which shape, strides and offset show a buffer's
// elements transposed, sliced, broadcast or reshaped. A worker's view ops and
// Python's arrays both use it, so they cannot disagree.

#ifndef FARHAND_TENSOR_VIEW_H_
#define FARHAND_TENSOR_VIEW_H_

#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "tensor/shape.h"
#include "tensor/strided_tensor.h"

namespace farhand::internal {

// Some evenly spaced positions along one axis.
struct AxisRange {
  // Python's start:stop:step on an axis of `size`. Negative bounds count from
  // the end, and all bounds are clamped. `step` must not be 0.
  static AxisRange FromSlice(int64_t start, int64_t stop, int64_t step,
                             int64_t size);

  int64_t first = 0;
  int64_t count = 0;
  int64_t step = 1;  // 1 if `count` is under 2, so that no stride can overflow.
};

// Some of a buffer's elements: the first is at `offset`, and a step along an
// axis moves by that axis's stride. All three count elements, not bytes. The
// methods trust their arguments; callers check what users give.
struct View {
  // In PickAxes(), stands for a new axis of size 1.
  static constexpr int64_t kNewAxis = -1;

  // The whole of a buffer, in C order and in Fortran order.
  static View RowMajor(const Shape& shape);
  static View ColumnMajor(const Shape& shape);

  static View Of(const StridedTensor& tensor) {
    return {tensor.shape(), tensor.strides(), tensor.layout.offset};
  }
  Layout layout() const { return {strides, offset}; }

  // The view with these axes in this order. An axis that is left out must have
  // size 1, and is dropped.
  View PickAxes(absl::Span<const int64_t> axes) const;

  // Keeps only `range` of an axis.
  void Slice(size_t axis, AxisRange range);
  // Keeps one position of an axis, and drops the axis.
  void Index(size_t axis, int64_t position);
  // Adds an axis of size 1 before `axis`.
  void InsertAxis(size_t axis);

  // Repeats elements to fill `wanted`, to which the shape must broadcast.
  View BroadcastTo(const Shape& wanted) const;

  // Replaces the last two axes with their main diagonal.
  View Diagonal() const;

  // The same elements in row-major order with another shape, which must have as
  // many. Nothing if no strides can show them so, which calls for a copy.
  std::optional<View> Reshape(const Shape& wanted) const;

  friend bool operator==(const View&, const View&) = default;

  Shape shape;
  Strides strides;
  int64_t offset = 0;
};

// Whether such a view's elements follow one another in row-major order.
bool IsRowMajor(const Shape& shape, const Strides& strides);

// The strides of BroadcastTo(), for callers that need nothing else.
Strides BroadcastStrides(const Shape& shape, const Strides& strides,
                         absl::Span<const int64_t> wanted);

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_VIEW_H_
