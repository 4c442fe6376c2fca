// How an op's axes map onto loops: the part of a kernel that is the same on
// every backend.

#ifndef FARHAND_KERNELS_PLANS_H_
#define FARHAND_KERNELS_PLANS_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/kernel.h"
#include "kernels/loop_nest.h"

namespace farhand::internal {

struct ReductionPlan {
  explicit ReductionPlan(const KernelCall& call);

  // Both walk the input. `kept` goes in the order of the output.
  LoopNest kept;
  LoopNest reduced;
};

struct GatherPlan {
  explicit GatherPlan(const KernelCall& call);

  absl::Status BadIndex(int64_t index) const;

  // Of the indexed axis.
  int64_t size;
  int64_t stride;
  // Nested in this order, they go in the order of the output. The outer and the
  // inner walk the source.
  LoopNest outer;
  LoopNest indices;
  LoopNest inner;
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
  static std::optional<BlasLayout> Of(const MatrixRef& matrix, int64_t rows,
                                      int64_t columns);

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
