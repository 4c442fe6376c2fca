#include "kernels/gpu_plugin.h"

#include <algorithm>
#include <array>

#include "tensor/dtype_kind.h"

namespace farhand::internal {

bool GpuKernelTakes(const OpDef& definition, DType input, DType output) {
  const std::string_view op = definition.name;
  if (definition.custom != nullptr) return definition.custom->cuda != nullptr;
  if (definition.uses_lapack) return false;
  if (op == "matmul") return IsInexact(input);
  if (KindOf(input) != Kind::kComplex && KindOf(output) != Kind::kComplex)
    return true;
  constexpr std::array kOnlyMoveBits = {"assign",  "concat", "contiguous",
                                        "fill",    "gather", "reshape",
                                        "scatter", "where"};
  return std::ranges::find(kOnlyMoveBits, op) != kOnlyMoveBits.end();
}

}  // namespace farhand::internal
