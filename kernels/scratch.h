#ifndef FARHAND_KERNELS_SCRATCH_H_
#define FARHAND_KERNELS_SCRATCH_H_

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "ops/op_def.h"
#include "tensor/strided_tensor.h"

namespace farhand::internal {

// What is known of an input before its op runs.
struct PlannedInput {
  const TensorSpec& spec;
  const StridedTensor* value;  // Null while it is pending.
};

// The size of the hash table in which a GPU's scatter finds repeated indices.
// It is odd, so that strided indices spread out.
inline int64_t ScatterSlots(int64_t indices, int64_t axis_length) {
  return 2 * std::min(indices, axis_length) + 1;
}

// A GPU cuts a mask into at most this many shares, and keeps a count for each.
inline constexpr int64_t kMaxMaskShares = 1 << 13;

// Up to this k, a GPU's top_k selects its elements without sorting.
inline constexpr int kMaxGpuSelection = 64;
inline bool GpuSelectsTopK(const Attrs& attrs) {
  return FindScalarAttr<int64_t>(attrs, "k") <= kMaxGpuSelection;
}

// How many lines the CPU may sort at once, each with scratch of its own. Past
// one line, that is at most a quarter of the lines, and 64 MiB.
inline int64_t SortLanes(int64_t lines, int64_t length) {
  return std::clamp<int64_t>(std::min(lines / 4, (1 << 22) / length), 1, 64);
}

// The most that an op's kernel takes from the memory pool beside its outputs.
// It is reserved with them, so that what fits step by step also fits pipelined.
int64_t CpuScratchBytes(const OpDef& op, const Attrs& attrs,
                        absl::Span<const PlannedInput> inputs);
int64_t GpuScratchBytes(std::string_view op, const Attrs& attrs,
                        absl::Span<const PlannedInput> inputs,
                        int64_t workspace_limit);

// If not, CpuScratchBytes() is always 0.
bool CpuOpTakesScratch(const OpDef& op);

}  // namespace farhand::internal

#endif  // FARHAND_KERNELS_SCRATCH_H_
