// Moves elements: to a worker, between workers, and back.

#include <memory>
#include <string>
#include <utility>

#include "base/errors.h"
#include "client/session_core.h"
#include "worker_cache/bulk_write.h"
#include "worker_cache/chunks.h"

namespace farhand::internal {
namespace {

absl::Status TimedOut(const Tensor& tensor) {
  return absl::DeadlineExceededError(absl::StrCat(
      "timed out waiting for ",
      TensorSpec{tensor.dtype(), tensor.shape()}.ToString(), " on ",
      tensor.device().name(), " (", tensor.device().address(), ")"));
}

// The client's end of a Read call.
class Download final : public Sink<v1::ReadResponse> {
 public:
  Download(int64_t size, MemoryPool& memory)
      : size_(size), memory_(memory), assembler_(size) {}

  Canceller Start(WorkerInterface& worker, v1::ReadRequest request,
                  const std::shared_ptr<Download>& self,
                  Dispatcher::BulkDone done) {
    done_ = std::move(done);
    const SinkPtr<v1::ReadRequest> requests =
        worker.Read(self, absl::InfiniteFuture());
    in_process_ = requests->in_process();
    requests->Send(std::move(request));
    return [requests] { requests->Close(absl::CancelledError("cancelled")); };
  }

  // Once the call has ended well.
  BufferPtr TakeBuffer() { return assembler_.TakeBuffer(); }

 private:
  void Send(v1::ReadResponse response) override {
    if (!status_.ok() ||
        (in_process_ &&
         assembler_.TryAdopt(response.chunk(), [] { return nullptr; })))
      return;
    status_ = assembler_.Add(response.chunk(),
                             [this] { return memory_.Allocate(size_); });
  }

  void Close(absl::Status status) override {
    status_.Update(std::move(status));
    if (!assembler_.complete()) {
      status_.Update(absl::DataLossError(absl::StrCat(
          "the worker sent ", assembler_.received(), " of ", size_, " bytes")));
    }
    std::exchange(done_, nullptr)(status_);
  }

  const int64_t size_;
  MemoryPool& memory_;
  Dispatcher::BulkDone done_;
  std::atomic<bool> in_process_ = false;
  ChunkAssembler assembler_;
  absl::Status status_;
};

}  // namespace

Tensor SessionCore::Upload(const HostTensor& tensor,
                           const Device& wanted_device, absl::Time deadline) {
  const absl::StatusOr<const DevicePtr*> resolved = Resolve(wanted_device);
  if (!resolved.ok()) return Refused(WithContext("upload", resolved.status()));
  const DevicePtr& device = **resolved;
  const TensorSpec spec = {tensor.dtype(), tensor.shape()};
  if (std::ssize(tensor.bytes()) != spec.bytes())
    return Refused(Invalid("upload: the HostTensor was moved from"));
  if (spec.bytes() <= kMaxInlineBytes) {
    std::string data(reinterpret_cast<const char*>(tensor.bytes().data()),
                     tensor.bytes().size());
    return MakeTensor(
        device,
        dispatcher_->IssueUpload(*device, spec, std::move(data), deadline),
        spec);
  }

  Tensor uploaded = MakeTensor(
      device, dispatcher_->IssueUpload(*device, spec, std::nullopt, deadline),
      spec);
  if (!uploaded.status().ok()) return uploaded;
  const uint64_t receive = uploaded.handle_->id().op();
  const absl::Status written = dispatcher_->RunBulkCall(
      device->worker, deadline,
      [&](WorkerInterface& worker, const v1::SessionRef& session,
          Dispatcher::BulkDone done) {
        return StartBulkWrite(
            worker, session, receive,
            ChunksOf(BorrowBytes(tensor.bytes().data(), spec.bytes(), tensor)),
            std::move(done));
      });
  if (written.ok()) {
    uploaded.handle_->Confirm();
  } else {
    // If the receive is over already, its own error stands.
    dispatcher_->AbortReceive(
        device->worker, receive,
        WithContext("upload to " + device->label(), written));
  }
  return uploaded;
}

Tensor SessionCore::Move(const Tensor& tensor, const Device& wanted_device) {
  const absl::StatusOr<const DevicePtr*> device = Resolve(wanted_device);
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

Tensor SessionCore::Transfer(const Tensor& tensor, const DevicePtr& device,
                             bool as_mirror) {
  TensorHandle& home = *tensor.handle_;
  if (HandlePtr mirror = as_mirror ? home.FindMirror(*device->place) : nullptr)
    return MakeTensor(device, std::move(mirror), home.spec());
  const Tensor packed = Packed(tensor);
  if (absl::Status failure = packed.status(); !failure.ok())
    return MakeTensor(device, std::move(failure), home.spec());
  return MakeTensor(
      device,
      dispatcher_->IssueTransfer(*packed.handle_, **tensor.device_, *device,
                                 as_mirror ? &home : nullptr),
      home.spec());
}

absl::StatusOr<v1::RemoteHandle> SessionCore::Wait(const Tensor& tensor,
                                                   absl::Time deadline) {
  const DeviceInfo& device = **tensor.device_;
  FARHAND_RETURN_IF_ERROR(tensor.status());
  FARHAND_RETURN_IF_ERROR(dispatcher_->Watch(device, *tensor.handle_));
  absl::StatusOr<v1::RemoteHandle> confirmed =
      dispatcher_->handles().Serialize(tensor.handle_, *device.place, deadline);
  if (absl::IsDeadlineExceeded(confirmed.status()) && tensor.status().ok())
    return TimedOut(tensor);
  return confirmed;
}

absl::StatusOr<HostTensor> SessionCore::Fetch(const Tensor& tensor,
                                              absl::Time deadline) {
  const Tensor packed = Packed(tensor, deadline);
  FARHAND_RETURN_IF_ERROR(packed.status());
  return packed.handle_->spec().bytes() <= kMaxInlineBytes
             ? FetchSmall(packed, deadline)
             : FetchLarge(packed, deadline);
}

absl::StatusOr<HostTensor> SessionCore::FetchSmall(const Tensor& tensor,
                                                   absl::Time deadline) {
  const AnswerPtr answer =
      dispatcher_->AskForData((*tensor.device_)->worker, tensor.handle_->id());
  answer->Wait(deadline).IgnoreError();
  if (!answer->resolved()) return TimedOut(tensor);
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
                                                   absl::Time deadline) {
  v1::ReadRequest request;
  FARHAND_ASSIGN_OR_RETURN(*request.mutable_tensor(), Wait(tensor, deadline));
  const auto download = std::make_shared<Download>(
      tensor.handle_->spec().bytes(), *fetch_memory_);
  const absl::Status read = dispatcher_->RunBulkCall(
      (*tensor.device_)->worker, deadline,
      [&](WorkerInterface& worker, const v1::SessionRef& session,
          Dispatcher::BulkDone done) {
        *request.mutable_source() = session;
        return download->Start(worker, std::move(request), download,
                               std::move(done));
      });
  if (!read.ok())
    return absl::IsDeadlineExceeded(read) ? TimedOut(tensor) : read;
  const BufferPtr buffer = download->TakeBuffer();
  return HostTensor::Borrow(tensor.dtype(), tensor.shape(),
                            absl::MakeSpan(buffer->data(), buffer->size()),
                            buffer);
}

}  // namespace farhand::internal
