#include "kernels/index_plans.h"

#include "base/errors.h"
#include "ops/op_def.h"
#include "ops/shape_rules.h"

namespace farhand::internal {
namespace {

// The part of the output that a write's attributes describe.
StridedTensor WrittenRegion(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  Layout layout =
      *RegionAttrs(call.attrs, output.dtype(), output.spec.elements());
  layout.offset += output.layout.offset;
  return {{output.dtype(), *FindAttr<Shape>(call.attrs, "shape")},
          std::move(layout),
          output.buffer};
}

PickPlan PlanPicks(const StridedTensor& tensor, const StridedTensor& values,
                   absl::Span<const StridedTensor* const> indices) {
  PickPlan plan = {tensor.data(), values.data()};
  Shape shape;
  for (const StridedTensor* index : indices)
    shape = *BroadcastShapes(shape, index->shape());
  absl::InlinedVector<ArrayRef, LoopNest::kMaxArrays> arrays;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    arrays.push_back(ArrayRef::Broadcast(*indices[axis], shape));
    plan.indices.push_back({indices[axis]->data(), indices[axis]->dtype(),
                            tensor.shape()[axis], tensor.strides()[axis]});
  }
  plan.picks = LoopNest(shape, arrays);

  Shape picked = shape;
  picked.insert(picked.end(), tensor.shape().begin() + indices.size(),
                tensor.shape().end());
  const ArrayRef spread = ArrayRef::Broadcast(values, picked);
  plan.value_picks = LoopNest(shape, {spread});
  for (size_t axis = shape.size(); axis < picked.size(); ++axis) {
    plan.slice.Nest({picked[axis],
                     {tensor.strides()[axis - shape.size() + indices.size()],
                      spread.strides[axis]}});
  }
  return plan;
}

MaskPlan PlanMask(const StridedTensor& mask, const ArrayRef& tensor) {
  return {ArrayRef::Of(mask), tensor.data,
          LoopNest(mask.shape(), {ArrayRef::Of(mask), tensor})};
}

}  // namespace

PickPlan PickPlan::ForRead(const KernelCall& call) {
  return PlanPicks(*call.inputs[0], call.outputs[0], call.inputs.subspan(1));
}

PickPlan PickPlan::ForWrite(const KernelCall& call) {
  return PlanPicks(WrittenRegion(call), *call.inputs[1],
                   call.inputs.subspan(2));
}

MaskPlan MaskPlan::ForPositions(const StridedTensor& mask) {
  return PlanMask(mask,
                  {nullptr, DType::kInt64, RowMajorStrides(mask.shape())});
}

MaskPlan MaskPlan::ForRead(const KernelCall& call) {
  return PlanMask(*call.inputs[1], ArrayRef::Of(*call.inputs[0]));
}

MaskPlan MaskPlan::ForWrite(const KernelCall& call) {
  return PlanMask(*call.inputs[2], ArrayRef::Of(WrittenRegion(call)));
}

absl::Status WrongCount(int64_t chosen, int64_t expected) {
  return Invalid("the mask chooses ", chosen, " elements, not ", expected);
}

absl::Status BadBin(int64_t bin, int64_t length) {
  return bin < 0 ? Invalid("a negative value, such as ", bin, ", has no bin")
                 : Invalid(bin, " is beyond the ", length, " bins");
}

}  // namespace farhand::internal
