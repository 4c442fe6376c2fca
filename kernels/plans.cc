#include "kernels/plans.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/errors.h"
#include "kernels/element.h"
#include "ops/op_def.h"
#include "ops/shape_rules.h"

namespace farhand::internal {
namespace {

LoopNest OverAxes(const StridedTensor& tensor, int begin, int end) {
  LoopNest nest;
  for (int axis = begin; axis < end; ++axis)
    nest.Nest({tensor.shape()[axis], {tensor.strides()[axis]}});
  return nest;
}

// Gives a vector the axis of size 1 that matmul implies.
StridedTensor AsMatrices(StridedTensor tensor, int implied_axis) {
  if (tensor.spec.rank() == 1) {
    tensor.spec.shape.insert(tensor.spec.shape.begin() + implied_axis, 1);
    tensor.layout.strides.insert(tensor.layout.strides.begin() + implied_axis,
                                 0);
  }
  return tensor;
}

MatrixRef FirstMatrix(const StridedTensor& tensor) {
  return {tensor.data(), tensor.dtype(), tensor.strides().end()[-2],
          tensor.strides().back()};
}

// Of the batch axis that lies `depth` axes outside the matrices.
int64_t BatchStride(const StridedTensor& tensor, int depth) {
  const int axis = tensor.spec.rank() - 2 - depth;
  return axis < 0 || tensor.shape()[axis] == 1 ? 0 : tensor.strides()[axis];
}

}  // namespace

ElementBytes ScalarAsElement(const Scalar& scalar, DType dtype) {
  ElementBytes bytes = {};
  VisitDType(dtype, [&]<typename T>() {
    const T element = std::visit([](auto value) { return Convert<T>(value); },
                                 scalar.value());
    std::memcpy(bytes.data(), &element, sizeof(element));
  });
  return bytes;
}

ReductionPlan::ReductionPlan(const KernelCall& call) {
  const StridedTensor& input = *call.inputs[0];
  const AxisSet axes = *ReducedAxes(call.attrs, input.spec.rank());
  for (int axis = 0; axis < input.spec.rank(); ++axis) {
    (axes[axis] ? reduced : kept)
        .Nest({input.shape()[axis], {input.strides()[axis]}});
  }
}

AxisPlan::AxisPlan(const KernelCall& call) {
  const StridedTensor& input = *call.inputs[0];
  const int chosen = *AxisAttr(call.attrs, input.spec.rank());
  for (int axis = 0; axis < input.spec.rank(); ++axis) {
    const LoopNest::Loop loop = {
        input.shape()[axis],
        {input.strides()[axis], call.outputs[0].strides()[axis]}};
    if (axis == chosen) {
      along = loop;
    } else {
      lines.Nest(loop);
    }
  }
}

absl::Status BadIndex(int64_t index, int64_t size) {
  return absl::OutOfRangeError(absl::StrCat(
      "index ", index, " is out of bounds for an axis of size ", size));
}

absl::Status NegativeExponent() {
  return Invalid("integers cannot be raised to negative powers");
}

GatherPlan::GatherPlan(const StridedTensor& source,
                       const StridedTensor& indices, const Attrs& attrs) {
  const int axis = *AxisAttr(attrs, source.spec.rank());
  size = source.shape()[axis];
  stride = source.strides()[axis];
  outer = OverAxes(source, 0, axis);
  this->indices = OverAxes(indices, 0, indices.spec.rank());
  inner = OverAxes(source, axis + 1, source.spec.rank());
}

LoopNest ScatterUpdates(const KernelCall& call) {
  const Shape picked =
      *GatheredShape(call.inputs[0]->spec, call.inputs[2]->spec, call.attrs);
  return LoopNest(picked, {ArrayRef::Broadcast(*call.inputs[1], picked)});
}

AssignPlan::AssignPlan(const KernelCall& call)
    : shape(*FindAttr<Shape>(call.attrs, "shape")),
      to(ArrayRef::Of(call.outputs[0])),
      from(ArrayRef::Broadcast(*call.inputs[1], shape)) {
  const Layout region =
      *RegionAttrs(call.attrs, to.dtype, call.outputs[0].spec.elements());
  to.data += region.offset * ByteWidth(to.dtype);
  to.strides = region.strides;
}

MatMulPlan::MatMulPlan(const KernelCall& call) {
  const StridedTensor a = AsMatrices(*call.inputs[0], 0);
  const StridedTensor b = AsMatrices(*call.inputs[1], 1);
  const StridedTensor& c = call.outputs[0];
  const int64_t n = b.shape().back();
  first = {a.shape().end()[-2], n,
           a.shape().back(),    FirstMatrix(a),
           FirstMatrix(b),      {c.data(), c.dtype(), n, 1}};

  const int batch_rank = std::max(a.spec.rank(), b.spec.rank()) - 2;
  for (int axis = 0; axis < batch_rank; ++axis) {
    const int depth = batch_rank - axis;
    batch.Nest(
        {c.shape()[axis],
         {BatchStride(a, depth), BatchStride(b, depth), c.strides()[axis]}});
  }
}

std::optional<BlasLayout> BlasLayout::Of(int64_t row_stride,
                                         int64_t column_stride, int64_t rows,
                                         int64_t columns) {
  constexpr int64_t kMaxInt = std::numeric_limits<int>::max();
  for (const bool transposed : {false, true}) {
    const int64_t lines = transposed ? columns : rows;
    const int64_t length = transposed ? rows : columns;
    const int64_t along = transposed ? row_stride : column_stride;
    // The stride of an axis of size 1 means nothing.
    const int64_t across = lines == 1   ? length
                           : transposed ? column_stride
                                        : row_stride;
    if ((along == 1 || length == 1) && across >= std::max<int64_t>(length, 1) &&
        std::max(across, lines) <= kMaxInt) {
      return BlasLayout{transposed, static_cast<int>(across)};
    }
  }
  return std::nullopt;
}

absl::Status ForEachConcatPart(
    const KernelCall& call,
    absl::FunctionRef<absl::Status(const StridedTensor&, const ArrayRef&)>
        copy) {
  ArrayRef place = ArrayRef::Of(call.outputs[0]);
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  const int axis = *AxisAttr(call.attrs, call.outputs[0].spec.rank());
  for (const StridedTensor* part : call.inputs) {
    FARHAND_RETURN_IF_ERROR(copy(*part, place));
    place.data +=
        part->shape()[axis] * place.strides[axis] * ByteWidth(place.dtype);
  }
  return absl::OkStatus();
}

}  // namespace farhand::internal
