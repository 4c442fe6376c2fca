#include "tensor/strided_tensor.h"

namespace farhand::internal {

Strides RowMajorStrides(absl::Span<const int64_t> shape) {
  Strides strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

bool StridedTensor::IsRowMajor() const {
  int64_t expected = 1;
  for (int axis = spec.rank() - 1; axis >= 0; --axis) {
    if (shape()[axis] != 1 && strides()[axis] != expected)
      return spec.elements() == 0;
    expected *= shape()[axis];
  }
  return true;
}

Strides BroadcastStrides(const StridedTensor& tensor,
                         absl::Span<const int64_t> shape) {
  Strides strides(shape.size(), 0);
  const size_t added = shape.size() - tensor.shape().size();
  for (size_t axis = 0; axis < tensor.shape().size(); ++axis) {
    if (tensor.shape()[axis] != 1)
      strides[added + axis] = tensor.strides()[axis];
  }
  return strides;
}

}  // namespace farhand::internal
