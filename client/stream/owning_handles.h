// The handles that a Tensor holds. Dropping the last reference to one releases
// the tensor on its worker.

#ifndef FARHAND_CLIENT_STREAM_OWNING_HANDLES_H_
#define FARHAND_CLIENT_STREAM_OWNING_HANDLES_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "client/stream/dispatcher.h"

namespace farhand::internal {

using Handles = absl::InlinedVector<HandlePtr, 1>;

// Makes a pending handle for each output of op `op_id` on `device`, adds them
// to the session's table, and returns owning references. Moves from `specs`.
// Call within the Transaction that appends the op to `link`.
Handles NewOwningHandles(Dispatcher& dispatcher, const Link& link,
                         const DeviceInfo& device, uint64_t op_id,
                         absl::Span<TensorSpec> specs);

// The same for an entry with one result.
HandlePtr NewOwningHandle(Dispatcher& dispatcher, const Link& link,
                          const DeviceInfo& device, uint64_t op_id,
                          TensorSpec spec);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_OWNING_HANDLES_H_
