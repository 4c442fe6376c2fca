#ifndef FARHAND_KERNELS_KERNEL_H_
#define FARHAND_KERNELS_KERNEL_H_

#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "base/parallel_for.h"
#include "device/device_resources.h"
#include "ops/attrs.h"
#include "ops/custom_op.h"
#include "tensor/strided_tensor.h"

namespace farhand::internal {

// One run of an op. The op's rule has accepted the attributes and the inputs,
// which may have any layout. The outputs are allocated and row-major.
struct KernelCall {
  // From `scratch` as far as that goes, and then from the device's pool.
  absl::StatusOr<BufferPtr> AllocateScratch(int64_t bytes) const {
    return scratch != nullptr && scratch->bytes() >= bytes
               ? scratch->Allocate(bytes)
               : resources.memory().Allocate(bytes);
  }

  const Attrs& attrs;
  absl::Span<const StridedTensor* const> inputs;
  absl::Span<const StridedTensor> outputs;
  DeviceResources& resources;      // The calling thread's.
  Reservation* scratch = nullptr;  // See ScratchBytes().
  Launch* launch = nullptr;        // On a GPU.
  // For ParallelFor(). Once it is cancelled, nobody will read the outputs, and
  // a CPU kernel must return soon.
  Team team;
  const CustomOp* custom = nullptr;
};

// Computes the outputs, or on a GPU starts to. It fails only over what is in
// the data, or for lack of resources. On the CPU it may throw std::bad_alloc.
using Kernel = absl::Status (*)(const KernelCall& call);

// One backend's kernels, by op name.
using KernelTable = absl::flat_hash_map<std::string_view, Kernel>;

// The entry of a table that runs any custom op.
inline constexpr std::string_view kCustomOps = ".";

// Runs `kernel`, which is one of the call's custom op's.
absl::Status RunCustomKernel(const CustomOp::Kernel& kernel,
                             const KernelCall& call);

}  // namespace farhand::internal

#endif  // FARHAND_KERNELS_KERNEL_H_
