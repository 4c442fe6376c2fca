#include "kernels/cpu/map.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"

namespace farhand::internal::cpu {

void Map(absl::Span<const int64_t> shape, absl::Span<const ArrayRef> arrays,
         RowFunction row) {
  const LoopNest nest(shape, arrays);
  LoopNest::Offsets widths = {};
  for (size_t i = 0; i < arrays.size(); ++i)
    widths[i] = ByteWidth(arrays[i].dtype);
  nest.ForEachRow([&](const LoopNest::Offsets& offsets) {
    RowStarts starts = {};
    for (size_t i = 0; i < arrays.size(); ++i)
      starts[i] = arrays[i].data + offsets[i] * widths[i];
    row(starts, nest.inner());
  });
}

void Map(const KernelCall& call, RowFunction row) {
  const StridedTensor& output = call.outputs[0];
  const auto lines_up = [&](const StridedTensor* input) {
    return input->shape() == output.shape() &&
           input->strides() == output.strides();
  };
  // For tiny tensors, planning the loops would cost more than running them.
  if (std::ranges::all_of(call.inputs, lines_up)) {
    RowStarts starts = {output.data()};
    std::ranges::transform(call.inputs, starts.begin() + 1,
                           &StridedTensor::data);
    row(starts, {output.spec.elements(), {1, 1, 1, 1}});
    return;
  }
  absl::InlinedVector<ArrayRef, LoopNest::kMaxArrays> arrays = {
      ArrayRef::Of(output)};
  for (const StridedTensor* input : call.inputs)
    arrays.push_back(ArrayRef::Broadcast(*input, output.shape()));
  Map(output.shape(), arrays, row);
}

}  // namespace farhand::internal::cpu
