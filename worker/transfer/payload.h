// Getting at a ready tensor's elements, wherever they are. Call these on the
// session's strand; they call back on it, at once if they can.

#ifndef FARHAND_WORKER_TRANSFER_PAYLOAD_H_
#define FARHAND_WORKER_TRANSFER_PAYLOAD_H_

#include <cstdint>
#include <string>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "device/copier.h"
#include "worker/context/session_context.h"
#include "worker_cache/bulk/chunks.h"

namespace farhand::internal {

// On a GPU a handle is ready once its op is queued. This waits until the ops of
// `tensors`, which are ready or failed, have finished, and gives the first
// failure. The handles must last until then.
void WhenFilled(SessionContext& session, absl::Span<const HandlePtr> tensors,
                StatusCallback then);

// The rest take a filled tensor that is row-major. Clients pack a view with an
// op first, so that the copy counts against the memory limit.
absl::StatusOr<BufferSlice> RowMajorBytes(const TensorHandle& tensor);

// A copy, if it is small enough to travel inline.
void CopyPayload(SessionContext& session, const TensorHandle& tensor,
                 absl::AnyInvocable<void(absl::StatusOr<std::string>) &&> then);

// Chunks that borrow host memory, or that come from a GPU as fast as they go
// out.
absl::StatusOr<ChunkSource> PayloadChunks(SessionContext& session,
                                          const TensorHandle& tensor);

// Between two of the worker's devices, of which at least one is a GPU.
void CopyBetween(SessionContext& session, uint32_t from_device,
                 BufferSlice from, uint32_t to_device, BufferSlice to,
                 StatusCallback then);

// To a GPU.
void CopyFromHost(SessionContext& session, absl::Cord from, uint32_t to_device,
                  BufferSlice to, StatusCallback then);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_PAYLOAD_H_
