// Kernels that move elements without computing on them.

#include "kernels/cpu/copy.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/plans.h"
#include "ops/op_def.h"

namespace farhand::internal::cpu {
namespace {

absl::Status Fill(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  VisitDType(output.dtype(), [&]<typename T>() {
    T element = std::visit([](auto value) { return Convert<T>(value); },
                           FindAttr<Scalar>(call.attrs, "value")->value());
    CopyRow(output.dtype(), output.dtype())(
        {output.data(), reinterpret_cast<std::byte*>(&element)},
        {output.spec.elements(), {1, 0}});
  });
  return absl::OkStatus();
}

// Writes the input's elements in row-major order, as the output's dtype.
absl::Status Pack(const KernelCall& call) {
  const StridedTensor& input = *call.inputs[0];
  const StridedTensor& output = call.outputs[0];
  Copy(input.shape(),
       {output.data(), output.dtype(), RowMajorStrides(input.shape())},
       ArrayRef::Of(input));
  return absl::OkStatus();
}

absl::Status Concat(const KernelCall& call) {
  return ForEachConcatPart(
      call, [](const StridedTensor& part, const ArrayRef& place) {
        Copy(part.shape(), place, ArrayRef::Of(part));
        return absl::OkStatus();
      });
}

absl::Status Gather(const KernelCall& call) {
  const GatherPlan plan(call);
  const auto* const indices =
      reinterpret_cast<const int64_t*>(call.inputs[1]->data());
  absl::Status status;
  plan.indices.ForEach([&](const LoopNest::Offsets& at) {
    const int64_t index = indices[at[0]];
    if (status.ok() && (index < -plan.size || index >= plan.size))
      status = plan.BadIndex(index);
  });
  if (!status.ok() || call.outputs[0].spec.elements() == 0) return status;

  const DType dtype = call.outputs[0].dtype();
  const int64_t width = ByteWidth(dtype);
  const RowFunction copy = CopyRow(dtype, dtype);
  const LoopNest::Loop run = {plan.inner.inner().size,
                              {1, plan.inner.inner().strides[0]}};
  std::byte* const source = call.inputs[0]->data();
  std::byte* output = call.outputs[0].data();
  plan.outer.ForEach([&](const LoopNest::Offsets& outer) {
    plan.indices.ForEach([&](const LoopNest::Offsets& at) {
      const int64_t index = indices[at[0]];
      const int64_t start =
          outer[0] + (index < 0 ? index + plan.size : index) * plan.stride;
      plan.inner.ForEachRow([&](const LoopNest::Offsets& inner) {
        copy({output, source + (start + inner[0]) * width}, run);
        output += run.size * width;
      });
    });
  });
  return absl::OkStatus();
}

}  // namespace

void AddArrayKernels(KernelTable& table) {
  table.insert({{"fill", Fill},
                {"cast", Pack},
                {"contiguous", Pack},
                {"reshape", Pack},
                {"concat", Concat},
                {"gather", Gather}});
}

}  // namespace farhand::internal::cpu
