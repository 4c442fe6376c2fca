// Functions that read or copy a tensor's elements, on the CPU or on a GPU. Call
// them on the session's strand. Their callbacks also run on the strand, before
// the function returns if there is nothing to wait for.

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

// A tensor is "filled" once its elements have been written. On a GPU that is
// later than "ready", because a handle is ready as soon as its op is queued.
//
// Waits until all of `tensors` are filled, and calls `then` with OK or the
// first failure. Each handle must be ready or have failed, and must last until
// `then` runs.
void WhenFilled(SessionContext& session, absl::Span<const HandlePtr> tensors,
                StatusCallback then);

// RowMajorBytes(), CopyPayload() and PayloadChunks() require a filled tensor,
// and fail unless it is row-major. A client packs a view with an op first, so
// that the packed copy counts against the memory limit.
absl::StatusOr<BufferSlice> RowMajorBytes(const TensorHandle& tensor);

// Copies the elements into a string. Fails if they exceed kMaxInlineBytes.
void CopyPayload(SessionContext& session, const TensorHandle& tensor,
                 absl::AnyInvocable<void(absl::StatusOr<std::string>) &&> then);

// Returns the elements as chunks. In host memory the chunks borrow the buffer.
// From a GPU they are copied only as fast as they are sent.
absl::StatusOr<ChunkSource> PayloadChunks(SessionContext& session,
                                          const TensorHandle& tensor);

// Copies between two of the worker's devices, of which at least one is a GPU.
void CopyBetween(SessionContext& session, uint32_t from_device,
                 BufferSlice from, uint32_t to_device, BufferSlice to,
                 StatusCallback then);

// Copies bytes in host memory to a GPU.
void CopyFromHost(SessionContext& session, absl::Cord from, uint32_t to_device,
                  BufferSlice to, StatusCallback then);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TRANSFER_PAYLOAD_H_
