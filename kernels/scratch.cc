#include "kernels/scratch.h"

#include <algorithm>

#include "kernels/plans.h"
#include "ops/shape_rules.h"

namespace farhand::internal {
namespace {

// Far more than any device has, yet safe to multiply.
int64_t Capped(int64_t count) { return std::min(count, int64_t{1} << 54); }

int64_t AxisLength(const Attrs& attrs, const TensorSpec& spec) {
  return spec.elements() == 0
             ? 0
             : Capped(spec.shape[*AxisAttr(attrs, spec.rank())]);
}

}  // namespace

int64_t CpuScratchBytes(std::string_view op, const Attrs& attrs,
                        absl::Span<const PlannedInput> inputs) {
  return op == "sort" || op == "argsort"
             ? 16 * AxisLength(attrs, inputs[0].spec)
             : 0;
}

int64_t GpuScratchBytes(std::string_view op, const Attrs& attrs,
                        absl::Span<const PlannedInput> inputs,
                        int64_t workspace_limit) {
  int64_t bytes = 0;
  if (op == "matmul") {
    for (const auto& [spec, value] : inputs)
      bytes += value != nullptr && BlasCanRead(*value) ? 0 : spec.bytes();
    return bytes;
  }
  // Each has a byte an element for CUB.
  if (op == "sort" || op == "argsort")
    bytes = 33 * Capped(inputs[0].spec.elements());
  if (op == "cumulative_sum") bytes = 9 * Capped(inputs[0].spec.elements());
  if (op == "scatter") bytes = 8 * AxisLength(attrs, inputs[0].spec);
  return bytes > workspace_limit ? bytes : 0;
}

}  // namespace farhand::internal
