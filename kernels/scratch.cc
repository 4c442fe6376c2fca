#include "kernels/scratch.h"

#include <algorithm>

#include "kernels/combine.h"
#include "kernels/gemm_plan.h"
#include "ops/shape_rules.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

// Far more than any device has, yet safe to multiply.
int64_t Capped(int64_t count) { return std::min(count, int64_t{1} << 54); }

int64_t AxisLength(const Attrs& attrs, const TensorSpec& spec) {
  return spec.elements() == 0
             ? 0
             : Capped(spec.shape[*AxisAttr(attrs, spec.rank())]);
}

bool Sorts(std::string_view op) {
  return op == "sort" || op == "argsort" || op == "top_k" ||
         op == "_partition" || op == "_argpartition";
}

// For each element of a line. Most sorts can work in their output.
int64_t CpuSortWidth(std::string_view op, const Attrs& attrs,
                     const TensorSpec& spec) {
  if (op == "top_k") return 8;
  if (RowMajorStrides(spec.shape)[*AxisAttr(attrs, spec.rank())] == 1) return 0;
  return op == "argsort" || op == "_argpartition" ? 8 : ByteWidth(spec.dtype);
}

// The hash table of a "_place" on a GPU. One value needs no order of writes.
int64_t GpuPlaceSlots(absl::Span<const PlannedInput> inputs) {
  if (inputs[1].spec.elements() == 1) return 0;
  Shape picks;
  for (const PlannedInput& index : inputs.subspan(2))
    picks = *BroadcastShapes(picks, index.spec.shape);
  return ScatterSlots(NumElements(picks), Capped(inputs[0].spec.elements()));
}

// For one matrix, in double precision: its copy, its factors, and the workspace
// that LAPACK allocates for itself. The op's rule has bounded the sizes.
int64_t LapackBytes(std::string_view op, const Attrs& attrs,
                    absl::Span<const PlannedInput> inputs) {
  const TensorSpec& spec = inputs[0].spec;
  const int64_t m = spec.shape.end()[-2];
  const int64_t n = spec.shape.back();
  const int64_t k = std::min(m, n);
  int64_t elements = 2 * m * n + 64 * k;
  if (FindScalarAttr<bool>(attrs, "full").value_or(false))
    elements += m * m + n * n;
  if (op == "svd" || op == "eig" || op == "eigh") elements += 5 * k * k;
  if (op == "solve" && inputs[1].spec.rank() > 1)
    elements += n * inputs[1].spec.shape.back();
  return elements * (KindOf(spec.dtype) == Kind::kComplex ? 16 : 8);
}

bool IsTransform(std::string_view op) {
  return op == "fft" || op == "rfft" || op == "irfft";
}

// Whether pocketfft may pad a line to twice its length, by Bluestein's method.
// It does so only for a prime factor above the length's square root.
bool MayPadLine(int64_t length) {
  int64_t rest = length;
  for (int64_t factor = 2; factor < 256 && factor * factor <= length;
       ++factor) {
    while (rest % factor == 0) rest /= factor;
  }
  return rest > 1;
}

// What pocketfft allocates for itself. On each thread, that is a table of
// factors, and two copies of as many lines as fill a 16-byte vector.
int64_t TransformBytes(std::string_view op, const Attrs& attrs,
                       const TensorSpec& input) {
  const int64_t given = AxisLength(attrs, input);
  if (given == 0) return 0;
  const int64_t lines = input.elements() / given;
  const int64_t length =
      Capped(FindScalarAttr<int64_t>(attrs, "n").value_or(given));
  const int64_t part = PartWidth(input.dtype);
  const int64_t vector = lines * part < 16 ? part : 16;
  const int64_t per_element = MayPadLine(length) ? 12 * vector + 10 * part
                              : op == "fft"      ? 4 * vector + 2 * part
                                                 : 2 * vector + part;
  return per_element * length * SortLanes(lines, length);
}

}  // namespace

bool CpuOpTakesScratch(const OpDef& op) {
  return op.uses_lapack || op.name == kCombineOp || Sorts(op.name) ||
         IsTransform(op.name);
}

int64_t CpuScratchBytes(const OpDef& op, const Attrs& attrs,
                        absl::Span<const PlannedInput> inputs) {
  if (op.uses_lapack) return LapackBytes(op.name, attrs, inputs);
  if (op.name == kCombineOp) return CombineScratchBytes(attrs);
  if (IsTransform(op.name))
    return TransformBytes(op.name, attrs, inputs[0].spec);
  if (!Sorts(op.name)) return 0;
  const int64_t length = AxisLength(attrs, inputs[0].spec);
  return length == 0
             ? 0
             : CpuSortWidth(op.name, attrs, inputs[0].spec) * length *
                   SortLanes(inputs[0].spec.elements() / length, length);
}

int64_t GpuScratchBytes(std::string_view op, const Attrs& attrs,
                        absl::Span<const PlannedInput> inputs,
                        int64_t workspace_limit) {
  if (op == kCombineOp) return CombineScratchBytes(attrs);
  if (op == "matmul") return GemmScratchBytes(inputs[0], inputs[1]);
  // A selection fits itself to the workspace.
  if (op == "top_k" && GpuSelectsTopK(attrs)) return 0;
  int64_t bytes = 0;
  // One of these bytes is for CUB.
  if (Sorts(op)) bytes = 33 * Capped(inputs[0].spec.elements());
  if (op == "scatter")
    bytes = 16 * (1 + ScatterSlots(inputs[2].spec.elements(),
                                   AxisLength(attrs, inputs[0].spec)));
  if (op == "_place") bytes = 16 * (1 + GpuPlaceSlots(inputs));
  if (op.ends_with("_at")) bytes = 16;
  if (op == "_count_nonzero" || op == "_nonzero" || op == "_compress" ||
      op == "_place_where")
    bytes = 8 * (kMaxMaskShares + 1);
  return bytes > workspace_limit ? bytes : 0;
}

}  // namespace farhand::internal
