#include "worker/transfer/payload.h"

#include <memory>
#include <utility>

#include "base/errors.h"
#include "proto/protocol.h"
#include "worker/transfer/gpu_chunks.h"

namespace farhand::internal {
namespace {

Copier::Done BackOnStrand(const SessionContext& session, StatusCallback then) {
  return [enter = session.enter,
          then = std::move(then)](absl::Status status) mutable {
    enter([then = std::move(then), status = std::move(status)]() mutable {
      std::move(then)(std::move(status));
    });
  };
}

// Copies go on the thread's own stream, so as not to wait behind sessions' ops.
absl::StatusOr<std::shared_ptr<Stream>> CopyStream(
    const SessionContext& session, uint32_t device) {
  FARHAND_RETURN_IF_ERROR(session.devices.Fault(device));
  FARHAND_ASSIGN_OR_RETURN(const DeviceResources* const resources,
                           session.worker.devices.ForThisThread(device));
  return resources->stream();
}

void CopyToHost(SessionContext& session, uint32_t device, BufferSlice from,
                std::byte* to, StatusCallback then) {
  absl::StatusOr<std::shared_ptr<Stream>> stream = CopyStream(session, device);
  if (!stream.ok()) return std::move(then)(stream.status());
  session.devices[device].copier->ToHost(
      *std::move(stream), std::move(from), to,
      BackOnStrand(session, std::move(then)));
}

}  // namespace

void WhenFilled(SessionContext& session, absl::Span<const HandlePtr> tensors,
                StatusCallback then) {
  for (; !tensors.empty(); tensors.remove_prefix(1)) {
    const TensorHandle& tensor = *tensors[0];
    if (tensor.value() == nullptr) return std::move(then)(tensor.status());
    const FillingPtr& filled = tensor.value()->buffer->filled();
    if (filled != nullptr && !filled->resolved()) {
      return filled->OnResolved([&session, enter = session.enter, tensors,
                                 then = std::move(then)]() mutable {
        enter([&session, tensors, then = std::move(then)]() mutable {
          WhenFilled(session, tensors, std::move(then));
        });
      });
    }
    absl::Status status =
        filled != nullptr ? filled->result().status() : absl::OkStatus();
    status.Update(session.devices.Fault(tensor.place()->device));
    if (!status.ok()) return std::move(then)(std::move(status));
  }
  std::move(then)(absl::OkStatus());
}

absl::StatusOr<BufferSlice> RowMajorBytes(const TensorHandle& tensor) {
  const StridedTensor& value = *tensor.value();
  if (!value.IsRowMajor())
    return Invalid("handle ", tensor.id(), " is not row-major");
  return BufferSlice{value.buffer, value.data() - value.buffer->data(),
                     value.spec.bytes()};
}

void CopyPayload(
    SessionContext& session, const TensorHandle& tensor,
    absl::AnyInvocable<void(absl::StatusOr<std::string>) &&> then) {
  absl::StatusOr<BufferSlice> bytes = RowMajorBytes(tensor);
  if (!bytes.ok()) return std::move(then)(bytes.status());
  if (bytes->size > kMaxInlineBytes) {
    return std::move(then)(Invalid("handle ", tensor.id(), " has ", bytes->size,
                                   " bytes, above the inline limit of ",
                                   kMaxInlineBytes));
  }
  session.executor.Spend(static_cast<double>(bytes->size) / 4);
  const uint32_t device = tensor.place()->device;
  if (session.devices[device].copier == nullptr) {
    return std::move(then)(
        std::string(reinterpret_cast<const char*>(bytes->data()), bytes->size));
  }
  auto data = std::make_unique<std::string>(bytes->size, '\0');
  auto* const to = reinterpret_cast<std::byte*>(data->data());
  CopyToHost(session, device, *std::move(bytes), to,
             [data = std::move(data),
              then = std::move(then)](absl::Status status) mutable {
               status.ok() ? std::move(then)(std::move(*data))
                           : std::move(then)(std::move(status));
             });
}

absl::StatusOr<ChunkSource> PayloadChunks(SessionContext& session,
                                          const TensorHandle& tensor) {
  FARHAND_ASSIGN_OR_RETURN(BufferSlice bytes, RowMajorBytes(tensor));
  const uint32_t device = tensor.place()->device;
  Copier* const copier = session.devices[device].copier;
  if (copier == nullptr)
    return ChunksOf(BorrowBytes(bytes.data(), bytes.size, bytes.buffer));
  FARHAND_ASSIGN_OR_RETURN(std::shared_ptr<Stream> stream,
                           CopyStream(session, device));
  return ChunksFromGpu(std::move(bytes), *copier, std::move(stream),
                       session.worker.callbacks);
}

void CopyBetween(SessionContext& session, uint32_t from_device,
                 BufferSlice from, uint32_t to_device, BufferSlice to,
                 StatusCallback then) {
  if (session.devices[from_device].copier == nullptr) {
    return CopyFromHost(session,
                        BorrowBytes(from.data(), from.size, from.buffer),
                        to_device, std::move(to), std::move(then));
  }
  if (session.devices[to_device].copier == nullptr) {
    std::byte* const destination = to.data();
    return CopyToHost(session, from_device, std::move(from), destination,
                      [to = std::move(to),
                       then = std::move(then)](absl::Status status) mutable {
                        to = {};
                        std::move(then)(std::move(status));
                      });
  }
  absl::StatusOr<std::shared_ptr<Stream>> stream =
      CopyStream(session, to_device);
  if (!stream.ok() || from.size == 0) return std::move(then)(stream.status());
  session.devices[to_device].copier->FromPeer(
      *std::move(stream), std::move(from),
      session.worker.devices.facts(static_cast<int>(from_device)).ordinal,
      std::move(to), BackOnStrand(session, std::move(then)));
}

void CopyFromHost(SessionContext& session, absl::Cord from, uint32_t to_device,
                  BufferSlice to, StatusCallback then) {
  absl::StatusOr<std::shared_ptr<Stream>> stream =
      CopyStream(session, to_device);
  if (!stream.ok()) return std::move(then)(stream.status());
  session.devices[to_device].copier->FromHost(
      *std::move(stream), std::move(from), std::move(to),
      BackOnStrand(session, std::move(then)));
}

}  // namespace farhand::internal
