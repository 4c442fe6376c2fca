// The kernel of the op "_combine", for every backend.

#ifndef FARHAND_KERNELS_COMBINE_H_
#define FARHAND_KERNELS_COMBINE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "kernels/kernel.h"

namespace farhand::internal {

// Works through the region a block at a time, with the backend's own kernels.
absl::Status RunCombine(const KernelTable& kernels, const KernelCall& call);

int64_t CombineScratchBytes(const Attrs& attrs);

}  // namespace farhand::internal

#endif  // FARHAND_KERNELS_COMBINE_H_
