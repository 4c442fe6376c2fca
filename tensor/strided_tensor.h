#ifndef FARHAND_TENSOR_STRIDED_TENSOR_H_
#define FARHAND_TENSOR_STRIDED_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/types/span.h"
#include "tensor/buffer.h"
#include "tensor/tensor_spec.h"

namespace farhand::internal {

// In elements. Zero repeats an element; negative runs backwards.
using Strides = Shape;

Strides RowMajorStrides(absl::Span<const int64_t> shape);

// Where a tensor's elements lie in its buffer.
struct Layout {
  Strides strides;
  int64_t offset = 0;  // Of the first element, in elements.
};

// A tensor's value on a device: a view of a buffer that others may share. Only
// the kernel or the transfer that makes it writes to it.
struct StridedTensor {
  static StridedTensor RowMajor(TensorSpec spec, BufferPtr buffer) {
    Layout layout = {RowMajorStrides(spec.shape)};
    return {std::move(spec), std::move(layout), std::move(buffer)};
  }

  DType dtype() const { return spec.dtype; }
  const Shape& shape() const { return spec.shape; }
  const Strides& strides() const { return layout.strides; }
  std::byte* data() const {
    return buffer->data() + layout.offset * ByteWidth(spec.dtype);
  }

  // Whether the elements are the spec.bytes() bytes from data() on, in order.
  bool IsRowMajor() const;

  TensorSpec spec;
  Layout layout;
  BufferPtr buffer;
};

// The strides that present `tensor` as `shape`, to which it must broadcast.
Strides BroadcastStrides(const StridedTensor& tensor,
                         absl::Span<const int64_t> shape);

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_STRIDED_TENSOR_H_
