// How an op's axes map onto loops: the part of a kernel that is the same on
// every backend.

#ifndef FARHAND_KERNELS_PLANS_H_
#define FARHAND_KERNELS_PLANS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/kernel.h"
#include "kernels/loop_nest.h"
#include "kernels/normalizers.h"
#include "kernels/sort_key.h"
#include "ops/op_def.h"

namespace farhand::internal {

// One element of any dtype, at the front.
using ElementBytes = std::array<std::byte, 16>;
ElementBytes ScalarAsElement(const Scalar& scalar, DType dtype);

struct ReductionPlan {
  explicit ReductionPlan(const KernelCall& call);

  // Whether neighbouring outputs read closer together than one output does.
  bool KeptAxisIsCloser() const {
    return kept.inner().size > 1 && std::abs(kept.inner().strides[0]) <
                                        std::abs(reduced.inner().strides[0]);
  }

  // Both walk the input. `kept` goes in the order of the output.
  LoopNest kept;
  LoopNest reduced;
};

// For an op that works along each line of one axis.
struct AxisPlan {
  explicit AxisPlan(const KernelCall& call);

  // Both walk the input and the output.
  LoopNest lines;
  LoopNest::Loop along;
};

// The SortedSearch of a searchsorted.
template <typename T>
SortedSearch<T> PlanSearch(const KernelCall& call) {
  const StridedTensor& sorted = *call.inputs[0];
  return {reinterpret_cast<const T*>(sorted.data()), sorted.strides()[0],
          sorted.shape()[0],
          FindScalarAttr<bool>(call.attrs, "right").value_or(false)};
}

template <typename T>
normalizers::LayerNorm<T> PlanLayerNorm(const KernelCall& call) {
  const auto line = [](const StridedTensor* tensor) {
    return normalizers::Line<T>{
        reinterpret_cast<T*>(tensor->data()),
        tensor->spec.rank() == 0 ? 0 : tensor->strides()[0]};
  };
  return {line(call.inputs[1]), line(call.inputs[2]),
          *FindScalarAttr<double>(call.attrs, "epsilon")};
}

// What kernels find wrong in the data.
absl::Status BadIndex(int64_t index, int64_t size);
absl::Status NegativeExponent();

// The elements of `source` that `indices` pick along the attribute "axis".
struct GatherPlan {
  GatherPlan(const StridedTensor& source, const StridedTensor& indices,
             const Attrs& attrs);

  // Of the indexed axis.
  int64_t size;
  int64_t stride;
  // Nested in this order, they go in the order of the output. The outer and the
  // inner walk the source.
  LoopNest outer;
  LoopNest indices;
  LoopNest inner;
};

// Walks a scatter's updates, in the order of the elements that they replace.
LoopNest ScatterUpdates(const KernelCall& call);

// Whether the output of an op that updates its first input is that input.
inline bool IsInPlace(const KernelCall& call) {
  return call.outputs[0].data() == call.inputs[0]->data();
}

// What an assign copies, once its output holds its first input.
struct AssignPlan {
  explicit AssignPlan(const KernelCall& call);

  const Shape& shape;
  ArrayRef to;
  ArrayRef from;
};

// One matrix of a batch.
struct MatrixRef {
  // Starts `elements` further on.
  MatrixRef At(int64_t elements) const {
    return {data + elements * ByteWidth(dtype), dtype, row_stride,
            column_stride};
  }
  MatrixRef From(int64_t row, int64_t column) const {
    return At(row * row_stride + column * column_stride);
  }
  ArrayRef AsArray() const {
    return {data, dtype, {row_stride, column_stride}};
  }

  std::byte* data;
  DType dtype;
  int64_t row_stride;
  int64_t column_stride;
};

// c[m, n] = a[m, k] b[k, n], with `c` row-major.
struct MatrixProduct {
  int64_t m;
  int64_t n;
  int64_t k;
  MatrixRef a;
  MatrixRef b;
  MatrixRef c;
};

struct MatMulPlan {
  explicit MatMulPlan(const KernelCall& call);

  MatrixProduct At(const LoopNest::Offsets& offsets) const {
    return {first.m,
            first.n,
            first.k,
            first.a.At(offsets[0]),
            first.b.At(offsets[1]),
            first.c.At(offsets[2])};
  }

  MatrixProduct first;
  LoopNest batch;  // Walks a, b and c.
};

// How BLAS can read a matrix where it lies, in row-major terms.
struct BlasLayout {
  // Nothing if the strides or the sizes do not suit it.
  static std::optional<BlasLayout> Of(int64_t row_stride, int64_t column_stride,
                                      int64_t rows, int64_t columns);
  static std::optional<BlasLayout> Of(const MatrixRef& matrix, int64_t rows,
                                      int64_t columns) {
    return Of(matrix.row_stride, matrix.column_stride, rows, columns);
  }

  bool transposed;
  int leading_dimension;
};

// Calls `copy` with each input of a concat and its place in the output, until
// one fails.
absl::Status ForEachConcatPart(
    const KernelCall& call,
    absl::FunctionRef<absl::Status(const StridedTensor& part,
                                   const ArrayRef& place)>
        copy);

}  // namespace farhand::internal

#endif  // FARHAND_KERNELS_PLANS_H_
