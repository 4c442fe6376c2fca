#include "tensor/tensor_spec.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/errors.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {

std::string FormatShape(absl::Span<const int64_t> shape) {
  const size_t shown = std::min<size_t>(shape.size(), kMaxRank);
  return absl::StrCat("(", absl::StrJoin(shape.first(shown), ", "),
                      shown < shape.size() ? ", ..." : "",
                      shape.size() == 1 ? ",)" : ")");
}

absl::Status TensorSpec::Validate() const {
  // Leaves room to add sizes without checking.
  constexpr int64_t kMaxBytes = int64_t{1} << 60;

  FARHAND_RETURN_IF_ERROR(
      DTypeFromNumber(static_cast<uint64_t>(dtype)).status());
  if (shape.size() > kMaxRank) {
    return Invalid("rank ", shape.size(), " is above the limit of ", kMaxRank);
  }
  int64_t bytes = ByteWidth(dtype);
  for (const int64_t size : shape) {
    if (size < 0)
      return Invalid("shape ", FormatShape(shape), " has a negative dimension");
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes) ||
        bytes > kMaxBytes) {
      return Invalid("shape ", FormatShape(shape), " is too large");
    }
  }
  return absl::OkStatus();
}

std::string TensorSpec::ToString() const {
  return absl::StrCat(DTypeName(dtype), FormatShape(shape));
}

}  // namespace farhand::internal
