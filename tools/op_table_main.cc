// Prints docs/ops.md.

#include <iostream>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kernels/gpu_plugin.h"
#include "ops/registry.h"

namespace farhand::internal {
namespace {

constexpr std::string_view kIntroduction = R"(# Ops

<!-- Generated: tools/bazel run //tools:op_table >docs/ops.md -->

`client/ops.h`, `linalg.h` and `nn.h` wrap these, and `Session::Call` runs any by name.
Attributes in brackets are optional. Where an op has no CUDA kernel for a dtype
that it takes, it runs on the worker's CPU, keeps its result on the GPU, and is
counted in `WorkerStats::cpu_fallbacks`.

| Op | Inputs | Attributes | On a GPU |
|---|---|---|---|
)";

std::string_view OnGpu(const OpDef& op) {
  const auto takes = [&](DType dtype) {
    return GpuKernelTakes(op, dtype, dtype);
  };
  if (op.view != nullptr)
    return op.may_copy ? "A view, or else CUDA" : "A view";
  if (op.uses_lapack || op.name == "real" || op.name == "imag" ||
      op.name == "conj" || op.name.ends_with("fft"))
    return "CPU";
  if (!takes(DType::kInt32)) return "CUDA; CPU for bool and integers";
  if (takes(DType::kComplex64)) return "CUDA";
  const TensorSpec complex = {DType::kComplex64, {1}};
  const Attrs attrs = {{"axis", 0}, {"dtype", DType::kComplex128}};
  return op.Infer(std::vector(op.min_inputs, &complex), attrs).ok()
             ? "CUDA; CPU for complex"
             : "CUDA";
}

void PrintRow(const OpDef& op) {
  const auto append_attr = [](std::string* out, const AttrDef& attr) {
    absl::StrAppend(out, attr.required ? "`" : "[`", attr.name,
                    attr.required ? "`" : "`]");
  };
  std::cout << "| `" << op.name << "` | " << op.min_inputs
            << (op.max_inputs > op.min_inputs ? " or more" : "") << " | "
            << absl::StrJoin(op.attrs, ", ", append_attr) << " | " << OnGpu(op)
            << " |\n";
}

}  // namespace
}  // namespace farhand::internal

int main() {
  std::cout << farhand::internal::kIntroduction;
  for (const auto& op : farhand::internal::AllOps())
    if (!op.internal()) farhand::internal::PrintRow(op);
}
