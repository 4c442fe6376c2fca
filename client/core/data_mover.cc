#include "client/core/data_mover.h"

#include <limits>
#include <utility>

#include "base/errors.h"
#include "client/stream/bulk_calls.h"
#include "client/stream/transaction.h"
#include "worker_cache/bulk/bulk_read.h"
#include "worker_cache/bulk/chunks.h"

namespace farhand::internal {
namespace {

// How much memory of dropped fetches is kept, so that the next fetch need not
// fault its pages in again.
constexpr int64_t kIdleFetchBytes = 256 << 20;

// The error for a wait that ended with `status` before the tensor came.
absl::Status GaveUpOn(const Tensor& tensor, const absl::Status& status) {
  if (!absl::IsDeadlineExceeded(status)) return status;
  return absl::DeadlineExceededError(absl::StrCat(
      "timed out waiting for ", HandleOf(tensor)->spec().ToString(), " on ",
      HomeOf(tensor).label()));
}

// Asks the worker to say when the tensor is ready. Otherwise it reports only
// receives that fail, and the handle would stay pending.
absl::Status AskForOutcome(Dispatcher& dispatcher, const Tensor& tensor) {
  const TensorHandle& handle = *HandleOf(tensor);
  Transaction transaction(dispatcher);
  FARHAND_ASSIGN_OR_RETURN(Link* const link,
                           transaction.LinkOf(HomeOf(tensor).worker, handle));
  if (HomeOf(tensor).is_gpu) FARHAND_RETURN_IF_ERROR(link->gpu_fault());
  if (handle.pending() && link->awaited().AddOutcome(handle.id())) {
    transaction.Batch(*link).Append(v1::WATCH, {handle.id().word()});
    transaction.Flush(*link);
  }
  return absl::OkStatus();
}

// Threads that fetch the same small tensor at once share one answer.
absl::StatusOr<AnswerPtr> AskForBytes(Dispatcher& dispatcher,
                                      const Tensor& tensor) {
  const TensorHandle& handle = *HandleOf(tensor);
  Transaction transaction(dispatcher);
  FARHAND_ASSIGN_OR_RETURN(Link* const link,
                           transaction.LinkOf(HomeOf(tensor).worker, handle));
  const uint64_t token = handle.id().word();
  if (AnswerPtr asked = link->awaited().FindAnswer(token)) return asked;
  transaction.Batch(*link).Append(v1::FETCH, {handle.id().word(), token});
  transaction.Flush(*link);
  return link->awaited().AddAnswer(token);
}

absl::StatusOr<HostTensor> AsHostTensor(const TensorSpec& spec,
                                        const BufferPtr& buffer, size_t size) {
  return HostTensor::Borrow(spec.dtype, spec.shape, {buffer->data(), size},
                            buffer);
}

}  // namespace

DataMover::DataMover(Dispatcher& dispatcher, const Membership& members,
                     const TensorFactory& tensors, const DeviceCopier& copier,
                     OpIssuer& ops)
    : dispatcher_(dispatcher),
      members_(members),
      tensors_(tensors),
      copier_(copier),
      ops_(ops),
      fetch_allocator_(new HostAllocator(kIdleFetchBytes)),
      fetch_memory_(std::make_shared<MemoryPool>(
          std::unique_ptr<Allocator>(fetch_allocator_),
          std::numeric_limits<int64_t>::max())) {}

// ---- Between devices ----

Tensor DataMover::Move(const Tensor& tensor, const Device& wanted_device) {
  const absl::StatusOr<const DeviceInfo*> device =
      members_.Resolve(wanted_device);
  if (!device.ok())
    return TensorAccess::Refused(WithContext("transfer", device.status()));
  if (*device != &HomeOf(tensor))
    return copier_.Copy(ops_.Packed(tensor), **device);
  // Tensors are immutable, so on the same device the result can share the
  // buffer. "contiguous" does that, and accepts every tensor.
  return std::move(ops_.Call("contiguous", {tensor}, {}, nullptr)->front());
}

// ---- Back to this process ----

absl::StatusOr<v1::RemoteHandle> DataMover::Wait(const Tensor& tensor,
                                                 absl::Time deadline) {
  const HandlePtr& handle = HandleOf(tensor);
  FARHAND_RETURN_IF_ERROR(handle->status());
  const LoggedWait wait(dispatcher_.log(), "wait for a result");
  FARHAND_RETURN_IF_ERROR(AskForOutcome(dispatcher_, tensor));
  absl::StatusOr<v1::RemoteHandle> address =
      dispatcher_.handles().Serialize(handle, *handle->place(), deadline);
  if (!address.ok() && handle->status().ok())
    return GaveUpOn(tensor, address.status());
  return address;
}

absl::StatusOr<HostTensor> DataMover::Fetch(const Tensor& tensor,
                                            absl::Time deadline,
                                            const Progress& progress) {
  const LoggedWait wait(dispatcher_.log(), "wait for a fetch");
  const Tensor packed = ops_.Packed(tensor, deadline);
  FARHAND_RETURN_IF_ERROR(HandleOf(packed)->status());
  return HandleOf(packed)->spec().bytes() <= kMaxInlineBytes
             ? FetchSmall(packed, deadline)
             : FetchLarge(packed, deadline, progress);
}

absl::StatusOr<HostTensor> DataMover::FetchSmall(const Tensor& tensor,
                                                 absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(const AnswerPtr answer,
                           AskForBytes(dispatcher_, tensor));
  const absl::Status waited = answer->Wait(deadline);
  if (!answer->resolved()) return GaveUpOn(tensor, waited);
  FARHAND_RETURN_IF_ERROR(answer->result().status());
  // The bytes are copied, since a short string is not aligned for every dtype.
  const std::string& data = answer->result()->data();
  LogFetch(tensor, dispatcher_.log().Now());
  FARHAND_ASSIGN_OR_RETURN(const BufferPtr buffer,
                           fetch_memory_->Allocate(std::ssize(data)));
  data.copy(reinterpret_cast<char*>(buffer->data()), data.size());
  return AsHostTensor(HandleOf(tensor)->spec(), buffer, data.size());
}

absl::StatusOr<HostTensor> DataMover::FetchLarge(const Tensor& tensor,
                                                 absl::Time deadline,
                                                 const Progress& progress) {
  const TensorHandle& handle = *HandleOf(tensor);
  v1::ReadRequest request;
  FARHAND_ASSIGN_OR_RETURN(*request.mutable_tensor(), Wait(tensor, deadline));
  FARHAND_ASSIGN_OR_RETURN(
      const LinkPtr link,
      LinkThatHolds(dispatcher_, HomeOf(tensor).worker, handle));
  const int64_t size = handle.spec().bytes();
  const auto assembler = std::make_shared<ChunkAssembler>(size);
  const auto take = [assembler, size, progress, memory = fetch_memory_](
                        const v1::Chunk& chunk, Sink<v1::ReadRequest>& call) {
    if (progress != nullptr) *progress = assembler->received();
    // An embedded worker's buffer is shared rather than copied.
    if (call.in_process() && assembler->TryAdopt(chunk, [] { return nullptr; }))
      return absl::OkStatus();
    return assembler->Add(chunk, [&] { return memory->Allocate(size); });
  };
  const int64_t start = dispatcher_.log().Now();
  const absl::Status read = RunBulkCall(
      dispatcher_, link, size, deadline,
      [request, assembler, take](const Endpoint& worker, const Route& route,
                                 CallDone done) mutable {
        *request.mutable_source() = worker.session;
        assembler->UseStripes(route.stripes.size());
        return StartBulkRead(*worker.calls, request, route,
                             assembler->missing(), take, std::move(done));
      });
  if (!read.ok()) return GaveUpOn(tensor, read);
  if (!assembler->complete()) {
    return absl::DataLossError(absl::StrCat(
        "the worker sent ", assembler->received(), " of ", size, " bytes"));
  }
  LogFetch(tensor, start);
  const BufferPtr buffer = assembler->TakeBuffer();
  return AsHostTensor(handle.spec(), buffer, buffer->size());
}

void DataMover::LogFetch(const Tensor& tensor, int64_t start) const {
  const TensorHandle& handle = *HandleOf(tensor);
  dispatcher_.log().AddFetch(handle.place()->worker, handle.id().op(),
                             handle.spec().bytes(), start);
}

}  // namespace farhand::internal
