#include "tensor/view.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

namespace farhand::internal {

AxisRange AxisRange::FromSlice(int64_t start, int64_t stop, int64_t step,
                               int64_t size) {
  step = std::max(step, -std::numeric_limits<int64_t>::max());
  const auto clamp = [&](int64_t bound) {
    const int64_t lowest = step > 0 ? 0 : -1;
    return std::clamp(bound < 0 ? bound + size : bound, lowest, size + lowest);
  };
  const int64_t first = clamp(start);
  const int64_t distance = step > 0 ? clamp(stop) - first : first - clamp(stop);
  if (distance <= 0) return {};
  const int64_t count = (distance - 1) / std::abs(step) + 1;
  return {first, count, count > 1 ? step : 1};
}

View View::RowMajor(const Shape& shape) {
  return {shape, RowMajorStrides(shape)};
}

View View::ColumnMajor(const Shape& shape) {
  View view = {shape, RowMajorStrides(Shape(shape.rbegin(), shape.rend()))};
  std::ranges::reverse(view.strides);
  return view;
}

View View::PickAxes(absl::Span<const int64_t> axes) const {
  View picked = {.offset = offset};
  for (const int64_t axis : axes) {
    picked.shape.push_back(axis == kNewAxis ? 1 : shape[axis]);
    picked.strides.push_back(axis == kNewAxis ? 0 : strides[axis]);
  }
  return picked;
}

void View::Slice(size_t axis, AxisRange range) {
  offset += range.first * strides[axis];
  strides[axis] *= range.step;
  shape[axis] = range.count;
}

void View::Index(size_t axis, int64_t position) {
  offset += position * strides[axis];
  shape.erase(shape.begin() + axis);
  strides.erase(strides.begin() + axis);
}

void View::InsertAxis(size_t axis) {
  shape.insert(shape.begin() + axis, 1);
  strides.insert(strides.begin() + axis, 0);
}

View View::BroadcastTo(const Shape& wanted) const {
  return {wanted, BroadcastStrides(shape, strides, wanted), offset};
}

View View::Diagonal() const {
  View diagonal = *this;
  const size_t rows = shape.size() - 2;
  diagonal.shape[rows] = std::min(shape[rows], shape.back());
  // With under two elements, the strides are unbounded and could overflow.
  diagonal.strides[rows] =
      diagonal.shape[rows] > 1 ? strides[rows] + strides.back() : 0;
  diagonal.shape.pop_back();
  diagonal.strides.pop_back();
  return diagonal;
}

// Deals the old axes out to the new ones, from the innermost outwards. A new
// axis may span several old ones only where those continue each other evenly.
std::optional<View> View::Reshape(const Shape& wanted) const {
  View reshaped = {wanted, Strides(wanted.size(), 0), offset};
  if (NumElements(shape) == 0) return reshaped;
  size_t old_axis = shape.size();
  // A run of `undealt` elements, `stride` apart, that no new axis has yet.
  int64_t undealt = 1;
  int64_t stride = 0;
  for (size_t axis = wanted.size(); axis-- > 0;) {
    while (undealt % wanted[axis] != 0) {
      if (shape[--old_axis] == 1) continue;
      if (undealt == 1) {
        stride = strides[old_axis];
      } else if (strides[old_axis] != stride * undealt) {
        return std::nullopt;
      }
      undealt *= shape[old_axis];
    }
    reshaped.strides[axis] = stride;
    undealt /= wanted[axis];
    stride *= wanted[axis];
  }
  return reshaped;
}

bool IsRowMajor(const Shape& shape, const Strides& strides) {
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != expected)
      return NumElements(shape) == 0;
  }
  return true;
}

Strides BroadcastStrides(const Shape& shape, const Strides& strides,
                         absl::Span<const int64_t> wanted) {
  Strides broadcast(wanted.size(), 0);
  const size_t added = wanted.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) broadcast[added + axis] = strides[axis];
  }
  return broadcast;
}

}  // namespace farhand::internal
