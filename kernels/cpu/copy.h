#ifndef FARHAND_KERNELS_CPU_COPY_H_
#define FARHAND_KERNELS_CPU_COPY_H_

#include <cstdint>

#include "absl/types/span.h"
#include "kernels/cpu/map.h"
#include "kernels/loop_nest.h"

namespace farhand::internal::cpu {

// Converts if the dtypes differ, and else keeps every bit.
RowFunction CopyRow(DType to, DType from);

inline void Copy(absl::Span<const int64_t> shape, const ArrayRef& to,
                 const ArrayRef& from, Team team = {}) {
  Map(shape, {to, from}, CopyRow(to.dtype, from.dtype), team);
}

}  // namespace farhand::internal::cpu

#endif  // FARHAND_KERNELS_CPU_COPY_H_
