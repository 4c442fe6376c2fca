// How a GPU computes a matmul with as few calls of a strided-batched GEMM as it
// can. One call multiplies any number of matrices that lie a constant stride
// apart.

#ifndef FARHAND_KERNELS_GEMM_PLAN_H_
#define FARHAND_KERNELS_GEMM_PLAN_H_

#include <cstdint>
#include <optional>

#include "kernels/loop_nest.h"
#include "kernels/plans.h"
#include "kernels/scratch.h"
#include "tensor/strided_tensor.h"

namespace farhand::internal {

// Batch axes over which b repeats become more rows of a, and the others merge
// into the batch of one call. Where the strides prevent that, an operand is
// copied first. There are several calls only if those copies would take longer,
// or be larger than the operands and the output together.
struct GemmPlan {
  // What to copy into a temporary buffer, for the GEMM to read instead.
  struct Copy {
    Shape shape;
    Strides from;
    Strides to;
  };

  struct Operand {
    std::optional<Copy> copy;
    BlasLayout layout;
  };

  // Nothing if a matrix is too large for BLAS. Neither operand may be empty.
  static std::optional<GemmPlan> For(const StridedTensor& a,
                                     const StridedTensor& b);

  // Each product is c[m, n] = a[m, k] b[k, n], with `c` row-major.
  int64_t m;
  int64_t n;
  int64_t k;
  Operand a;
  Operand b;
  // Both walk a, b and c: over the products of one call, and over the calls.
  LoopNest::Loop batch;
  LoopNest calls;
};

// The most bytes that the plan copies, whatever the layout of a pending input
// turns out to be.
int64_t GemmScratchBytes(const PlannedInput& a, const PlannedInput& b);

}  // namespace farhand::internal

#endif  // FARHAND_KERNELS_GEMM_PLAN_H_
