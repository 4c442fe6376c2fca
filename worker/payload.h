#ifndef FARHAND_WORKER_PAYLOAD_H_
#define FARHAND_WORKER_PAYLOAD_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "remote_mgr/tensor_handle.h"

namespace farhand::internal {

// A ready tensor's elements, for sending. It must be row-major: clients pack a
// view with an op first, so that the copy counts against the memory limit.

// Borrows them, and holds the tensor meanwhile.
absl::StatusOr<absl::Cord> BorrowPayload(const TensorHandle& handle);

// Copies them, if they are few enough to travel inline.
absl::StatusOr<std::string> CopyPayload(const TensorHandle& handle);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_PAYLOAD_H_
