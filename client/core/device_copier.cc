#include "client/core/device_copier.h"

#include <array>
#include <memory>
#include <utility>

#include "client/stream/owning_handles.h"
#include "client/stream/transfer_entries.h"

namespace farhand::internal {
namespace {

// Each of these returns the op id of the copy.

uint64_t AppendLocalCopy(Transaction& transaction, Link& link,
                         const v1::RemoteHandle& source, const DeviceInfo& to) {
  const uint64_t op_id = transaction.MintOpId();
  transaction.Batch(link).Append(v1::COPY, {op_id, source.handle(), to.index});
  return op_id;
}

uint64_t AppendSendAndReceive(Transaction& transaction, Link& sender,
                              Link& receiver, const v1::RemoteHandle& source,
                              const TensorSpec& spec, const DeviceInfo& to) {
  if (!sender.partners().contains(receiver.slot())) {
    transaction.Batch(sender).Add(sender.Introduce(receiver));
    transaction.Batch(receiver).Add(receiver.Introduce(sender));
  }
  const uint64_t receive = transaction.MintOpId();
  transaction.Batch(sender).Append(v1::SEND,
                                   {source.handle(), receiver.slot(), receive});
  AppendReceive(transaction, receiver, receive, to, spec, sender.slot());
  return receive;
}

}  // namespace

Tensor DeviceCopier::Copy(const Tensor& packed, const DeviceInfo& to) const {
  return tensors_.IssuedOrFailed(to, HandleOf(packed)->spec(),
                                 IssueCopy(packed, to, /*mirror_of=*/nullptr));
}

std::optional<Tensor> DeviceCopier::FindMirror(const Tensor& tensor,
                                               const DeviceInfo& on) const {
  Transaction transaction(dispatcher_);
  HandlePtr mirror =
      ChooseMirror(tensor, *transaction.links().Latest(on.worker).place(on));
  if (mirror == nullptr) return std::nullopt;
  return tensors_.Issued(on, std::move(mirror));
}

Tensor DeviceCopier::MakeMirror(const Tensor& tensor, const Tensor& packed,
                                const DeviceInfo& on) const {
  return tensors_.IssuedOrFailed(on, HandleOf(tensor)->spec(),
                                 IssueCopy(packed, on, &tensor));
}

// Mirrors are replaced only within a transaction, and the caller has one. So
// the choice cannot go stale between the two calls to RemoteMgr.
HandlePtr DeviceCopier::ChooseMirror(const Tensor& tensor,
                                     const Place& place) const {
  const HandlePtr& home = HandleOf(tensor);
  RemoteMgr& handles = dispatcher_.handles();
  const absl::StatusOr<v1::RemoteHandle> chosen =
      handles.Serialize(home, place, /*wait_until=*/std::nullopt);
  if (!chosen.ok() || chosen->handle() == home->id().word()) return nullptr;
  absl::StatusOr<HandlePtr> mirror = handles.Deserialize(*chosen);
  if (!mirror.ok()) return nullptr;
  // That handle owns nothing. A mirror is released only with its home, or once
  // it has failed, so the result holds on to the home.
  TensorHandle* const pointer = mirror->get();
  return HandlePtr(std::make_shared<std::array<HandlePtr, 2>>(
                       std::array{home, *std::move(mirror)}),
                   pointer);
}

absl::StatusOr<HandlePtr> DeviceCopier::IssueCopy(
    const Tensor& packed, const DeviceInfo& to, const Tensor* mirror_of) const {
  const HandlePtr& handle = HandleOf(packed);
  const TensorSpec& spec = handle->spec();
  FARHAND_RETURN_IF_ERROR(handle->status());
  // If the destination needs a new link, that must dial now. In the transaction
  // below it would first wait for room at the source.
  Transaction(dispatcher_).LinkTo(to.worker);

  Transaction transaction(dispatcher_);
  FARHAND_ASSIGN_OR_RETURN(Link* const sender,
                           transaction.LinkOf(HomeOf(packed).worker, *handle));
  Link& receiver = transaction.links().Latest(to.worker);
  const bool local = sender == &receiver;
  const std::array<Transaction::Need, 2> needs = {
      {{*sender, local ? Credit() : Credit::ForSend()},
       {receiver, local ? Credit::ForOp(1) : Credit::ForReceive(spec.bytes()),
        1}}};
  const absl::Status room =
      transaction.AwaitRoom(needs, absl::InfiniteFuture());
  if (!room.ok()) return TransferError(*sender, receiver, room);
  if (HandlePtr mirror = mirror_of != nullptr
                             ? ChooseMirror(*mirror_of, *receiver.place(to))
                             : nullptr)
    return mirror;
  FARHAND_ASSIGN_OR_RETURN(
      const v1::RemoteHandle source,
      dispatcher_.handles().Serialize(handle, *handle->place(),
                                      /*wait_until=*/std::nullopt));
  FARHAND_RETURN_IF_ERROR(transaction.Reserve(needs, absl::InfinitePast()));

  const uint64_t op_id =
      local ? AppendLocalCopy(transaction, receiver, source, to)
            : AppendSendAndReceive(transaction, *sender, receiver, source, spec,
                                   to);
  HandlePtr copy = NewOwningHandle(dispatcher_, receiver, to, op_id, spec);
  if (mirror_of != nullptr)
    transaction.DropAfterwards(HandleOf(*mirror_of)->SetMirror(copy));
  return copy;
}

}  // namespace farhand::internal
