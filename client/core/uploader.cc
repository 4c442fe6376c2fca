#include "client/core/uploader.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "client/stream/bulk_calls.h"
#include "client/stream/owning_handles.h"
#include "client/stream/transaction.h"
#include "client/stream/transfer_entries.h"
#include "worker_cache/bulk/bulk_write.h"

namespace farhand::internal {
namespace {

constexpr int64_t kStagingBytes = 64 << 20;
// Past this size, the copy would cost more than the wait that it saves, unless
// the link is long.
constexpr int64_t kLargestStaged = 16 << 20;

BulkAttempt WriteAttempt(absl::Cord bytes, HandleId receive,
                         Progress progress) {
  return [bytes = std::move(bytes), receive, progress = std::move(progress)](
             const Endpoint& worker, const Route& route, CallDone done) {
    v1::WriteRequest offer;
    *offer.mutable_destination() = worker.session;
    offer.set_receive(receive.op());
    return StartBulkWrite(*worker.calls, std::move(offer), route,
                          ChunksOf(bytes), std::move(done), progress);
  };
}

// Returns the callback for the end of an upload's bulk call. It does not keep
// the tensor, so a program that drops that also cancels the upload.
StatusCallback WhenWritten(Dispatcher& dispatcher, LinkPtr link,
                           const DeviceInfo& device, const HandlePtr& receive) {
  return [dispatcher = dispatcher.shared_from_this(), link = std::move(link),
          label = device.label(), id = receive->id(),
          weak = std::weak_ptr(receive)](const absl::Status& written) {
    const HandlePtr handle = weak.lock();
    if (written.ok()) {
      if (handle != nullptr) handle->SetRemoteAddress(link->AddressOf(id));
      return;
    }
    const absl::Status error = WithContext("upload to " + label, written);
    {
      Transaction transaction(*dispatcher);
      AbortReceive(transaction, *link, id.op(), error);
    }
    // Other errors come back from the worker, which may know a better cause.
    if (handle != nullptr &&
        (absl::IsCancelled(written) || absl::IsDeadlineExceeded(written)))
      handle->Fail(error);
  };
}

}  // namespace

Uploader::Uploader(Dispatcher& dispatcher, const Membership& members,
                   const TensorFactory& tensors)
    : dispatcher_(dispatcher),
      members_(members),
      tensors_(tensors),
      staging_allocator_(new HostAllocator(kStagingBytes)),
      staging_memory_(std::make_shared<MemoryPool>(
          std::unique_ptr<Allocator>(staging_allocator_), kStagingBytes)) {}

Tensor Uploader::Upload(const HostTensor& tensor, const Device& wanted_device,
                        absl::Time deadline, const Progress& progress) {
  const absl::StatusOr<const DeviceInfo*> resolved =
      members_.Resolve(wanted_device);
  if (!resolved.ok())
    return TensorAccess::Refused(WithContext("upload", resolved.status()));
  const DeviceInfo& device = **resolved;
  const TensorSpec spec = {tensor.dtype(), tensor.shape()};
  if (std::ssize(tensor.bytes()) != spec.bytes())
    return TensorAccess::Refused(
        Invalid("upload: the HostTensor was moved from"));

  const bool small = spec.bytes() <= kMaxInlineBytes;
  std::optional<std::string> data;
  if (small) {
    data.emplace(reinterpret_cast<const char*>(tensor.bytes().data()),
                 tensor.bytes().size());
  }
  absl::StatusOr<HandlePtr> handle =
      IssueReceive(device, spec, std::move(data), deadline);
  if (handle.ok() && !small)
    WriteLarge(tensor, device, *handle, deadline, progress);
  return tensors_.IssuedOrFailed(device, spec, std::move(handle));
}

absl::StatusOr<HandlePtr> Uploader::IssueReceive(
    const DeviceInfo& device, const TensorSpec& spec,
    std::optional<std::string> data, absl::Time deadline) {
  Transaction transaction(dispatcher_);
  Link& link = transaction.LinkTo(device.worker);
  FARHAND_RETURN_IF_ERROR(transaction.Reserve(
      {{link, Credit::ForReceive(spec.bytes()), 1}}, deadline));
  const uint64_t receive = transaction.MintOpId();
  AppendReceive(transaction, link, receive, device, spec, kClientSlot);
  if (data.has_value()) {
    v1::Delivery delivery;
    delivery.set_receive(receive);
    delivery.set_data(*std::move(data));
    transaction.Batch(link).Add(std::move(delivery));
  } else {
    // The Write cannot start until the worker has this entry.
    transaction.Batch(link).Seal();
  }
  return NewOwningHandle(dispatcher_, link, device, receive, spec);
}

void Uploader::WriteLarge(const HostTensor& tensor, const DeviceInfo& device,
                          const HandlePtr& receive, absl::Time deadline,
                          const Progress& progress) {
  const absl::StatusOr<LinkPtr> link =
      LinkThatHolds(dispatcher_, device.worker, *receive);
  if (!link.ok() || !receive->status().ok()) return;
  const int64_t size = std::ssize(tensor.bytes());
  StatusCallback done = WhenWritten(dispatcher_, *link, device, receive);
  // An embedded worker shares the tensor's memory, which beats a copy.
  std::optional<absl::Cord> staged =
      deadline == absl::InfiniteFuture() && !(*link)->worker().embedded()
          ? Stage(tensor)
          : std::nullopt;
  if (staged.has_value()) {
    StartBulkCall(dispatcher_, *link, size, deadline,
                  WriteAttempt(*std::move(staged), receive->id(), nullptr),
                  std::move(done));
    return;
  }
  const LoggedWait wait(dispatcher_.log(), "wait for an upload");
  std::move(done)(
      RunBulkCall(dispatcher_, *link, size, deadline,
                  WriteAttempt(BorrowBytes(tensor.bytes().data(), size, tensor),
                               receive->id(), progress)));
}

std::optional<absl::Cord> Uploader::Stage(const HostTensor& tensor) {
  const int64_t size = std::ssize(tensor.bytes());
  if (size > kLargestStaged) return std::nullopt;
  const absl::StatusOr<BufferPtr> copy = staging_memory_->Allocate(size);
  if (!copy.ok()) return std::nullopt;
  std::ranges::copy(tensor.bytes(), (*copy)->data());
  return BorrowBytes((*copy)->data(), size, *copy);
}

}  // namespace farhand::internal
