#ifndef FARHAND_WORKER_COMPUTE_CPU_FALLBACK_H_
#define FARHAND_WORKER_COMPUTE_CPU_FALLBACK_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/types/span.h"
#include "kernels/kernel.h"
#include "worker/context/session_context.h"
#include "worker/transfer/payload.h"

namespace farhand::internal {

// An op that was issued for a GPU but has no GPU kernel, and so runs on the
// CPU.
struct FallbackOp {
  Kernel cpu_kernel;
  const OpDef& definition;
  const Attrs& attrs;
  uint32_t device;
  absl::Span<const HandlePtr> inputs;  // All filled; see WhenFilled().
  absl::Span<const StridedTensor> outputs;
  const std::atomic<bool>* cancelled;
};

// Copies the inputs to the host, runs the CPU kernel on `cpu_stream`, and
// copies the results into the outputs. The copies on the host and the kernel's
// scratch count against the CPU's memory limit. Call on the session's strand.
// Everything that `op` refers to must last until `then` runs.
void RunOnCpu(SessionContext& session, const FallbackOp& op,
              std::shared_ptr<Stream> cpu_stream, StatusCallback then);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_COMPUTE_CPU_FALLBACK_H_
