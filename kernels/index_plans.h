// What every backend shares of the ops in ops/index_ops.cc.

#ifndef FARHAND_KERNELS_INDEX_PLANS_H_
#define FARHAND_KERNELS_INDEX_PLANS_H_

#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "kernels/functors/arithmetic.h"
#include "kernels/functors/comparison.h"
#include "kernels/kernel.h"
#include "kernels/loop_nest.h"

namespace farhand::internal {

// For an op that subscripts a tensor with indices. A "pick" is one element of
// the broadcast indices, and selects one slice of the tensor. The "values" are
// the output of a read, or the second input of a write.
struct PickPlan {
  static PickPlan ForRead(const KernelCall& call);
  // The tensor is the region of the call's output.
  static PickPlan ForWrite(const KernelCall& call);

  struct Index {
    std::byte* data;
    DType dtype;
    int64_t axis_size;
    int64_t axis_stride;
  };

  std::byte* tensor;
  std::byte* values;
  absl::InlinedVector<Index, LoopNest::kMaxArrays> indices;
  LoopNest picks;        // Walks each of the indices.
  LoopNest value_picks;  // Walks the values, in step with `picks`.
  LoopNest slice;        // Walks the tensor and the values within a pick.
};

// For an op that subscripts a tensor with a mask.
struct MaskPlan {
  // With no tensor, whose offsets are then the positions in row-major order.
  static MaskPlan ForPositions(const StridedTensor& mask);
  static MaskPlan ForRead(const KernelCall& call);
  // The tensor is the region of the call's output.
  static MaskPlan ForWrite(const KernelCall& call);

  ArrayRef mask;
  std::byte* tensor;
  LoopNest elements;  // Walks the mask and the tensor.
};

// What kernels find wrong in the data.
absl::Status WrongCount(int64_t chosen, int64_t expected);
absl::Status BadBin(int64_t bin, int64_t length);

// Calls visitor<Functor>(op name) for each op that combines values with the
// elements that indices pick.
template <typename Visitor>
void ForEachAccumulation(Visitor visitor) {
  visitor.template operator()<functors::Add>("_add_at");
  visitor.template operator()<functors::Subtract>("_subtract_at");
  visitor.template operator()<functors::Multiply>("_multiply_at");
  visitor.template operator()<functors::Maximum>("_maximum_at");
  visitor.template operator()<functors::Minimum>("_minimum_at");
}

}  // namespace farhand::internal

#endif  // FARHAND_KERNELS_INDEX_PLANS_H_
