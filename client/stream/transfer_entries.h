// The entries that begin and end a transfer. To the worker that gets the data,
// an upload and a move from another worker are the same thing: a receive.

#ifndef FARHAND_CLIENT_STREAM_TRANSFER_ENTRIES_H_
#define FARHAND_CLIENT_STREAM_TRANSFER_ENTRIES_H_

#include <cstdint>

#include "absl/status/status.h"
#include "client/stream/transaction.h"

namespace farhand::internal {

// Tells the worker to expect a tensor from the link in slot `source`, or from
// kClientSlot. The caller has reserved Credit::ForReceive() and one handle.
void AppendReceive(Transaction& transaction, Link& link, uint64_t op_id,
                   const DeviceInfo& device, const TensorSpec& spec,
                   uint64_t source);

// Fails a receive whose data will not come. If the receive is over already, or
// the link is lost, this changes nothing.
void AbortReceive(Transaction& transaction, Link& link, uint64_t receive,
                  const absl::Status& error);

// Tells the source of a receive that it can let go of the tensor.
void EndSend(Transaction& transaction, Link& source, uint64_t receive);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_TRANSFER_ENTRIES_H_
