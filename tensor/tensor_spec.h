#ifndef FARHAND_TENSOR_TENSOR_SPEC_H_
#define FARHAND_TENSOR_TENSOR_SPEC_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

namespace farhand::internal {

inline constexpr int kMaxRank = 32;

inline int64_t NumElements(absl::Span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

// As NumPy prints it: "(2, 3)", "(2,)", "()".
std::string FormatShape(absl::Span<const int64_t> shape);

// What is known of a tensor before it exists.
struct TensorSpec {
  // Checks a spec from outside. Once it has passed, no product of its
  // dimensions and its element size can overflow.
  absl::Status Validate() const;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const { return NumElements(shape); }
  int64_t bytes() const { return elements() * ByteWidth(dtype); }

  // "float32(2, 3)".
  std::string ToString() const;

  friend bool operator==(const TensorSpec&, const TensorSpec&) = default;

  DType dtype = DType::kFloat32;
  Shape shape;
};

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_TENSOR_SPEC_H_
