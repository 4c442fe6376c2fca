#include "kernels/combine.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"
#include "kernels/plans.h"
#include "ops/op_def.h"
#include "ops/shape_rules.h"

namespace farhand::internal {
namespace {

// A small part of the region, yet enough to be worth a kernel's launch.
int64_t BlockElements(const Attrs& attrs) {
  const int64_t region = NumElements(*FindAttr<Shape>(attrs, "shape"));
  return std::min(region, std::clamp<int64_t>(region / 64, 1 << 15, 1 << 22));
}

int64_t BlockBytes(const Attrs& attrs) {
  return BlockElements(attrs) * ByteWidth(*FindAttr<DType>(attrs, "dtype"));
}

class Combiner {
 public:
  Combiner(const KernelTable& kernels, const KernelCall& call)
      : kernels_(kernels),
        call_(call),
        array_(call.outputs[0]),
        shape_(*FindAttr<Shape>(call.attrs, "shape")),
        dtype_(*FindAttr<DType>(call.attrs, "dtype")),
        op_(kCombinableOps[*FindScalarAttr<int64_t>(call.attrs, "op")]),
        region_(RegionOfArray()),
        operand_(call.inputs.size() == 1 ? region_
                                         : Broadcast(*call.inputs[1])) {}

  absl::Status Run() {
    if (!IsInPlace(call_))
      FARHAND_RETURN_IF_ERROR(Call("contiguous", {call_.inputs[0]}, array_));
    if (NumElements(shape_) == 0) return absl::OkStatus();
    for (BufferPtr* const block : {&results_, &cast_operand_}) {
      FARHAND_ASSIGN_OR_RETURN(*block,
                               call_.AllocateScratch(BlockBytes(call_.attrs)));
      if (call_.launch != nullptr) call_.launch->Keep(*block);
    }
    return CombineInBlocks(region_, operand_);
  }

 private:
  StridedTensor RegionOfArray() const {
    Layout layout =
        *RegionAttrs(call_.attrs, array_.dtype(), array_.spec.elements());
    layout.offset += array_.layout.offset;
    return {{array_.dtype(), shape_}, std::move(layout), array_.buffer};
  }

  StridedTensor Broadcast(const StridedTensor& input) const {
    return {{input.dtype(), shape_},
            {BroadcastStrides(input, shape_), input.layout.offset},
            input.buffer};
  }

  // Halves the first axis that has more than one element, until a part fits.
  absl::Status CombineInBlocks(StridedTensor target, StridedTensor operand) {
    if (call_.team.IsCancelled()) return absl::OkStatus();
    if (target.spec.elements() <= BlockElements(call_.attrs))
      return CombineBlock(target, operand);
    const size_t axis =
        std::ranges::find_if(target.shape(),
                             [](int64_t size) { return size > 1; }) -
        target.shape().begin();
    const int64_t size = target.shape()[axis];
    for (const int64_t part : {size / 2, size - size / 2}) {
      target.spec.shape[axis] = operand.spec.shape[axis] = part;
      FARHAND_RETURN_IF_ERROR(CombineInBlocks(target, operand));
      target.layout.offset += part * target.strides()[axis];
      operand.layout.offset += part * operand.strides()[axis];
    }
    return absl::OkStatus();
  }

  absl::Status CombineBlock(const StridedTensor& target,
                            const StridedTensor& operand) const {
    FARHAND_ASSIGN_OR_RETURN(const StridedTensor left, Cast(target, results_));
    FARHAND_ASSIGN_OR_RETURN(const StridedTensor right,
                             Cast(operand, cast_operand_));
    const auto result =
        StridedTensor::RowMajor({dtype_, target.shape()}, results_);
    FARHAND_RETURN_IF_ERROR(Call(op_, {&left, &right}, result));
    // The kernels of assign convert as they copy.
    return Call("assign", {&array_, &result}, array_,
                {{"shape", target.shape()},
                 {"strides", target.strides()},
                 {"offset", target.layout.offset - array_.layout.offset}});
  }

  // `part` itself if it has the dtype to compute in, and else a copy in
  // `block`.
  absl::StatusOr<StridedTensor> Cast(const StridedTensor& part,
                                     const BufferPtr& block) const {
    if (part.dtype() == dtype_) return part;
    auto copy = StridedTensor::RowMajor({dtype_, part.shape()}, block);
    FARHAND_RETURN_IF_ERROR(Call("cast", {&part}, copy));
    return copy;
  }

  absl::Status Call(std::string_view op,
                    absl::Span<const StridedTensor* const> inputs,
                    const StridedTensor& output,
                    const Attrs& attrs = {}) const {
    return kernels_.at(op)({.attrs = attrs,
                            .inputs = inputs,
                            .outputs = {&output, 1},
                            .resources = call_.resources,
                            .launch = call_.launch,
                            .team = call_.team});
  }

  const KernelTable& kernels_;
  const KernelCall& call_;
  const StridedTensor& array_;
  const Shape& shape_;
  const DType dtype_;
  const std::string_view op_;
  const StridedTensor region_;
  const StridedTensor operand_;
  BufferPtr results_;
  BufferPtr cast_operand_;
};

}  // namespace

absl::Status RunCombine(const KernelTable& kernels, const KernelCall& call) {
  return Combiner(kernels, call).Run();
}

int64_t CombineScratchBytes(const Attrs& attrs) {
  return 2 * BlockBytes(attrs);
}

}  // namespace farhand::internal
