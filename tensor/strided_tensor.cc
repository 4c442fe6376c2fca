#include "tensor/strided_tensor.h"

#include "tensor/view.h"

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
  return internal::IsRowMajor(shape(), strides());
}

Strides BroadcastStrides(const StridedTensor& tensor,
                         absl::Span<const int64_t> shape) {
  return BroadcastStrides(tensor.shape(), tensor.strides(), shape);
}

}  // namespace farhand::internal
