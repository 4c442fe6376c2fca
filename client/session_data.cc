// Moves elements: to a worker, between workers, and back.

#include <memory>
#include <string>
#include <utility>

#include "base/errors.h"
#include "client/session_core.h"
#include "worker_cache/bulk_read.h"
#include "worker_cache/bulk_write.h"
#include "worker_cache/chunks.h"

namespace farhand::internal {
namespace {

// The error for a wait that ended with `status` before the tensor came.
absl::Status GaveUpOn(const Tensor& tensor, const absl::Status& status) {
  if (!absl::IsDeadlineExceeded(status)) return status;
  return absl::DeadlineExceededError(absl::StrCat(
      "timed out waiting for ",
      TensorSpec{tensor.dtype(), tensor.shape()}.ToString(), " on ",
      tensor.device().name(), " (", tensor.device().address(), ")"));
}

}  // namespace

Tensor SessionCore::Upload(const HostTensor& tensor,
                           const Device& wanted_device, absl::Time deadline,
                           const Progress& progress) {
  const absl::StatusOr<const DeviceInfo*> resolved = Resolve(wanted_device);
  if (!resolved.ok()) return Refused(WithContext("upload", resolved.status()));
  const DeviceInfo& device = **resolved;
  const TensorSpec spec = {tensor.dtype(), tensor.shape()};
  if (std::ssize(tensor.bytes()) != spec.bytes())
    return Refused(Invalid("upload: the HostTensor was moved from"));
  if (spec.bytes() <= kMaxInlineBytes) {
    std::string data(reinterpret_cast<const char*>(tensor.bytes().data()),
                     tensor.bytes().size());
    return MakeTensor(
        device,
        dispatcher_->IssueUpload(device, spec, std::move(data), deadline),
        spec);
  }

  Tensor uploaded = MakeTensor(
      device, dispatcher_->IssueUpload(device, spec, std::nullopt, deadline),
      spec);
  if (!uploaded.status().ok()) return uploaded;
  const absl::Status written = dispatcher_->RunBulkCall(
      device, *uploaded.handle_, deadline,
      [tensor, progress, receive = uploaded.handle_->id().op()](
          const Endpoint& worker, CallDone done) {
        v1::WriteRequest offer;
        *offer.mutable_destination() = worker.session;
        offer.set_receive(receive);
        return StartBulkWrite(
            *worker.calls, std::move(offer),
            ChunksOf(BorrowBytes(tensor.bytes().data(),
                                 std::ssize(tensor.bytes()), tensor),
                     progress),
            std::move(done));
      });
  if (written.ok()) {
    uploaded.handle_->Confirm();
  } else {
    const absl::Status error =
        WithContext("upload to " + device.label(), written);
    // If the receive is over already, its own outcome stands on the worker.
    dispatcher_->AbortUpload(device, *uploaded.handle_, error);
    if (absl::IsCancelled(written) || absl::IsDeadlineExceeded(written))
      uploaded.handle_->Fail(error);
  }
  return uploaded;
}

Tensor SessionCore::Move(const Tensor& tensor, const Device& wanted_device) {
  const absl::StatusOr<const DeviceInfo*> device = Resolve(wanted_device);
  if (!device.ok()) return Refused(WithContext("transfer", device.status()));
  // Values are immutable, so on the same device a new handle can share the
  // buffer.
  return *device == tensor.device_
             ? Apply("contiguous", {tensor})
             : Transfer(tensor, **device, /*as_mirror=*/false);
}

Tensor SessionCore::Packed(const Tensor& tensor, absl::Time deadline) {
  if (!tensor.maybe_strided_) return tensor;
  return std::move(Call("contiguous", {tensor}, {}, nullptr, deadline)
                       ->front());  // Which refuses no tensor.
}

Tensor SessionCore::Transfer(const Tensor& tensor, const DeviceInfo& device,
                             bool as_mirror) {
  TensorHandle& home = *tensor.handle_;
  if (HandlePtr mirror =
          as_mirror ? dispatcher_->FindMirror(home, device) : nullptr)
    return MakeTensor(device, std::move(mirror), home.spec());
  const Tensor packed = Packed(tensor);
  if (absl::Status failure = packed.status(); !failure.ok())
    return MakeTensor(device, std::move(failure), home.spec());
  return MakeTensor(
      device,
      dispatcher_->IssueTransfer(*packed.handle_, *tensor.device_, device,
                                 as_mirror ? &home : nullptr),
      home.spec());
}

absl::StatusOr<v1::RemoteHandle> SessionCore::Wait(const Tensor& tensor,
                                                   absl::Time deadline) {
  const DeviceInfo& device = *tensor.device_;
  FARHAND_RETURN_IF_ERROR(tensor.status());
  FARHAND_RETURN_IF_ERROR(dispatcher_->Watch(device, *tensor.handle_));
  absl::StatusOr<v1::RemoteHandle> confirmed = dispatcher_->handles().Serialize(
      tensor.handle_, *tensor.handle_->place(), deadline);
  if (!confirmed.ok() && tensor.status().ok())
    return GaveUpOn(tensor, confirmed.status());
  return confirmed;
}

absl::StatusOr<HostTensor> SessionCore::Fetch(const Tensor& tensor,
                                              absl::Time deadline,
                                              const Progress& progress) {
  const Tensor packed = Packed(tensor, deadline);
  FARHAND_RETURN_IF_ERROR(packed.status());
  return packed.handle_->spec().bytes() <= kMaxInlineBytes
             ? FetchSmall(packed, deadline)
             : FetchLarge(packed, deadline, progress);
}

absl::StatusOr<HostTensor> SessionCore::FetchSmall(const Tensor& tensor,
                                                   absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(
      const AnswerPtr answer,
      dispatcher_->AskForData(*tensor.device_, *tensor.handle_));
  const absl::Status waited = answer->Wait(deadline);
  if (!answer->resolved()) return GaveUpOn(tensor, waited);
  FARHAND_RETURN_IF_ERROR(answer->result().status());
  // Copied, since a short string is not aligned for every dtype.
  const std::string& data = answer->result()->data();
  FARHAND_ASSIGN_OR_RETURN(const BufferPtr buffer,
                           fetch_memory_->Allocate(std::ssize(data)));
  data.copy(reinterpret_cast<char*>(buffer->data()), data.size());
  return HostTensor::Borrow(tensor.dtype(), tensor.shape(),
                            {buffer->data(), data.size()}, buffer);
}

absl::StatusOr<HostTensor> SessionCore::FetchLarge(const Tensor& tensor,
                                                   absl::Time deadline,
                                                   const Progress& progress) {
  v1::ReadRequest request;
  FARHAND_ASSIGN_OR_RETURN(*request.mutable_tensor(), Wait(tensor, deadline));
  const int64_t size = tensor.handle_->spec().bytes();
  const auto assembler = std::make_shared<ChunkAssembler>(size);
  const auto take = [assembler, size, progress, memory = fetch_memory_](
                        const v1::Chunk& chunk, Sink<v1::ReadRequest>& call) {
    if (progress != nullptr) *progress = assembler->received();
    if (call.in_process() && assembler->TryAdopt(chunk, [] { return nullptr; }))
      return absl::OkStatus();
    return assembler->Add(chunk, [&] { return memory->Allocate(size); });
  };
  const absl::Status read = dispatcher_->RunBulkCall(
      *tensor.device_, *tensor.handle_, deadline,
      [request, assembler, take](const Endpoint& worker,
                                 CallDone done) mutable {
        *request.mutable_source() = worker.session;
        request.set_offset(assembler->received());
        return StartBulkRead(*worker.calls, request, take, std::move(done));
      });
  if (!read.ok()) return GaveUpOn(tensor, read);
  if (!assembler->complete()) {
    return absl::DataLossError(absl::StrCat(
        "the worker sent ", assembler->received(), " of ", size, " bytes"));
  }
  const BufferPtr buffer = assembler->TakeBuffer();
  return HostTensor::Borrow(tensor.dtype(), tensor.shape(),
                            absl::MakeSpan(buffer->data(), buffer->size()),
                            buffer);
}

}  // namespace farhand::internal
