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
  // CUDA has no atomic operation on a single byte.
  if (op.ends_with("_at") && ByteWidth(input) == 1) return false;
  if (KindOf(input) != Kind::kComplex && KindOf(output) != Kind::kComplex)
    return true;
  constexpr std::array kOnlyMoveBits = {
      "assign",   "concat",  "contiguous", "fill",        "gather",
      "reshape",  "scatter", "where",      "_compress",   "_count_nonzero",
      "_nonzero", "_pick",   "_place",     "_place_where"};
  return std::ranges::find(kOnlyMoveBits, op) != kOnlyMoveBits.end();
}

}  // namespace farhand::internal
