#include "client/stream/transfer_entries.h"

#include <utility>

namespace farhand::internal {

void AppendReceive(Transaction& transaction, Link& link, uint64_t op_id,
                   const DeviceInfo& device, const TensorSpec& spec,
                   uint64_t source) {
  transaction.Batch(link).Append(
      v1::RECEIVE,
      {op_id, source, device.index, static_cast<uint64_t>(spec.dtype)},
      {reinterpret_cast<const uint64_t*>(spec.shape.data()),
       spec.shape.size()});
}

void AbortReceive(Transaction& transaction, Link& link, uint64_t receive,
                  const absl::Status& error) {
  if (!link.alive()) return;
  v1::Delivery delivery;
  delivery.set_receive(receive);
  EncodeError(error, delivery.mutable_error());
  transaction.Batch(link).Add(std::move(delivery));
}

void EndSend(Transaction& transaction, Link& source, uint64_t receive) {
  if (source.alive()) transaction.Batch(source).Append(v1::END_SEND, {receive});
}

}  // namespace farhand::internal
