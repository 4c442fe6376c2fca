#ifndef FARHAND_OPS_PLACEMENT_H_
#define FARHAND_OPS_PLACEMENT_H_

#include "absl/types/span.h"
#include "tensor/shape.h"

namespace farhand::internal {

// The input on whose device an op runs, unless the caller names a device. It is
// the first tensor that has an axis, and failing that the first tensor, so that
// a 0-d tensor never pulls a large one to its device. Null if no input is a
// tensor.
//
// `shape_of` returns a pointer to an input's Shape, or null for an input that
// is not a tensor.
template <typename Input, typename ShapeOf>
const Input* PlacementAnchor(absl::Span<const Input> inputs, ShapeOf shape_of) {
  const Input* first_tensor = nullptr;
  for (const Input& input : inputs) {
    const Shape* const shape = shape_of(input);
    if (shape == nullptr) continue;
    if (!shape->empty()) return &input;
    if (first_tensor == nullptr) first_tensor = &input;
  }
  return first_tensor;
}

}  // namespace farhand::internal

#endif  // FARHAND_OPS_PLACEMENT_H_
