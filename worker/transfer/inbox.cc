#include "worker/transfer/inbox.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "worker/transfer/chunk_copier.h"
#include "worker_cache/bulk/chunks.h"

namespace farhand::internal {
namespace {

absl::Status Over(uint64_t receive) {
  return absl::AlreadyExistsError(
      absl::StrCat("receive ", receive, " is over, or was never issued"));
}

}  // namespace

// One receive, from its RECEIVE entry until its handle is ready or has failed.
class Inbox::ReceiveTask final : public Task {
 public:
  ReceiveTask(Inbox& inbox, HandlePtr output, uint64_t source,
              MemoryPool& memory)
      : Task(Credit::ForReceive(output->spec().bytes()),
             {.memory = &memory,
              .demand = source == kClientSlot &&
                                output->spec().bytes() > kMaxInlineBytes
                            ? Demand::kTransfer
                            : Demand::kNone}),
        inbox_(inbox),
        output_(std::move(output)),
        source_(source),
        assembler_(output_->spec().bytes()),
        copier_(inbox.session_, device()),
        probe_(inbox.session_.recording) {}

  uint64_t source() const { return source_; }
  Offers& offers() { return arrival_.offers; }

  bool NeedsSource() const {
    return !arrival_.content.has_value() && !assembler_.complete();
  }

  // Accept(), AddChunk() and Conclude() may destroy the task.

  void Accept(Arrival arrival) {
    if (!NeedsSource() && arrival.offers.empty()) return;
    // Only the last copies remain, and other stripes would discard the data.
    if (assembler_.complete() &&
        arrival.offers.stripes() != assembler_.missing().size())
      return arrival.offers.Close(Over(output_->id().op()));
    arrival_.origin = arrival.origin;
    if (arrival.content.has_value() && !arrival_.content.has_value())
      arrival_.content = std::move(arrival.content);
    offers().Add(std::move(arrival.offers));
    if (!offers().empty()) assembler_.UseStripes(offers().stripes());
    if (arrival_.content.has_value() || !offers().empty()) probe_.Begin();
    Progress();
  }

  void AddChunk(const Writer& writer, const v1::Chunk& chunk) {
    if (!offers().IsGranted(writer))
      return Conclude(Blame(Invalid("a chunk came before the grant")));
    const auto charge = [this] {
      return std::make_shared<Reservation>(*std::move(reservation()));
    };
    if (on_host() && writer->in_process() && assembler_.TryAdopt(chunk, charge))
      return Conclude(assembler_.TakeBuffer());
    Store(chunk, writer);
  }

  // Resolves the handle and ends the Write calls, if any. Every receive ends
  // here.
  void Conclude(absl::StatusOr<BufferPtr> buffer) {
    SessionContext& session = inbox_.session_;
    inbox_.expected_.erase(output_->id().op());
    concluded_ = true;
    const absl::Status status = buffer.status();
    if (probe_.begun()) Record(status);
    if (status.ok()) {
      Counters& counters = *session.worker.counters;
      (arrival_.origin == Origin::kClient ? counters.bytes_from_clients
                                          : counters.bytes_from_peers) +=
          size();
      output_->SetValue(
          StridedTensor::RowMajor(output_->spec(), *std::move(buffer)));
    } else {
      session.handles.FailCopy(*output_, status, source_);
    }
    offers().Close(status);
    if (!started_) return Proceed();
    if (copies_ == 0) Finish();
  }

 private:
  int64_t size() const { return output_->spec().bytes(); }

  uint32_t device() const { return output_->place()->device; }
  bool on_host() const { return device() == kCpuDevice; }

  int64_t BytesNeeded() const override { return concluded_ ? 0 : size(); }

  // Does not call Proceed(), so that the task asks for memory only once its
  // data has come or is offered; see Progress().
  void Prepare() override {}

  void Start() override {
    started_ = true;
    concluded_ ? Finish() : Progress();
  }

  void Cancel() override {
    if (concluded_) return;
    // Tell the writer that the receive is over. A Cancelled status would look
    // like a broken call, and the writer would try again.
    offers().Close(Over(output_->id().op()));
    Conclude(InheritedError());
  }

  std::string Name() const override {
    return absl::StrCat(output_->id(), " (", output_->spec().ToString(), ")");
  }
  std::string Activity() const override {
    return absl::StrCat("waits for data from ", inbox_.peers_.NameOf(source_),
                        ", and has ", FormatBytes(assembler_.received()),
                        " of ", FormatBytes(size()));
  }

  // Takes the next step that is possible: asks for memory, stores a small
  // tensor, or sends the grant.
  void Progress() {
    const auto& content = arrival_.content;
    if (content.has_value() && !content->ok())
      return Conclude(content->status());
    if (!started_) {
      if (content.has_value() || !offers().empty()) Proceed();
      return;
    }
    if (!reservation().ok()) return Conclude(Blame(reservation().status()));
    if (content.has_value())
      return StoreWhole(*std::exchange(arrival_.content, std::nullopt));
    offers().Grant(assembler_);
  }

  void StoreWhole(absl::StatusOr<std::string> data) {
    if (std::ssize(*data) != size()) {
      return Conclude(
          Blame(Invalid(output_->spec().ToString(), " takes ", size(),
                        " bytes, but ", data->size(), " arrived")));
    }
    // No Write may go on, since it would count on the stripes that it offered.
    offers().Close(Over(output_->id().op()));
    assembler_.UseStripes(1);
    v1::Chunk rest;
    rest.set_offset(assembler_.received());
    rest.set_data(
        absl::Cord(*std::move(data)).Subcord(assembler_.received(), size()));
    Store(rest, /*writer=*/nullptr);
  }

  void Store(const v1::Chunk& chunk, const Writer& writer) {
    const absl::Status taken = assembler_.Accept(
        chunk, [this] { return reservation()->Allocate(size()); });
    if (!taken.ok()) return OnStored(taken);
    // The sender may go on at once, unless copies are piling up.
    const bool behind = copies_ > 0;
    if (!behind) Confirm(writer);
    if (!behind && copier_.TryCopyNow(chunk, *assembler_.buffer()))
      return OnStored(absl::OkStatus());
    // `hold` keeps the network from running ahead of the copies. The callback
    // also keeps the bytes, so that they are freed in an order that TSan can
    // see: a cord's references are counted in prebuilt code, which TSan does
    // not watch.
    ++copies_;
    copier_.StartCopy(
        chunk, assembler_.buffer(),
        [this, writer, behind, bytes = chunk.data(),
         hold = writer != nullptr ? writer->HoldReads()
                                  : nullptr](const absl::Status& copied) {
          --copies_;
          if (behind) Confirm(writer);
          OnStored(copied);
        });
  }

  void Confirm(const Writer& writer) {
    if (!assembler_.complete()) offers().Confirm(writer);
  }

  void OnStored(const absl::Status& status) {
    if (concluded_) {
      if (copies_ == 0) Finish();
    } else if (!status.ok()) {
      Conclude(Blame(status));
    } else if (copies_ == 0 && assembler_.complete()) {
      Conclude(assembler_.TakeBuffer());
    }
  }

  void Record(const absl::Status& status) {
    const std::string source = inbox_.peers_.NameOf(source_);
    probe_.Record({.kind = source_ == kClientSlot ? v1::Trace::UPLOAD
                           : arrival_.origin == Origin::kClient
                               ? v1::Trace::RELAYED_RECEIVE
                               : v1::Trace::RECEIVE,
                   .name = source,
                   .device = device(),
                   .id = output_->id().op(),
                   .bytes = size(),
                   .failed = !status.ok()});
  }

  absl::Status Blame(const absl::Status& error) const {
    inbox_.session_.worker.counters->Count(ErrorKind::kTransfer);
    return WithContext(
        absl::StrCat(source_ == kClientSlot ? "upload to " : "transfer to ",
                     inbox_.session_.devices[device()].label),
        error);
  }

  Inbox& inbox_;
  const HandlePtr output_;
  const uint64_t source_;
  Arrival arrival_;
  ChunkAssembler assembler_;
  ChunkCopier copier_;
  Probe probe_;
  int copies_ = 0;  // Those that are under way in the background.
  bool started_ = false;
  bool concluded_ = false;
};

int64_t Inbox::Arrival::bytes() const {
  return content.has_value() && content->ok() ? std::ssize(**content) : 0;
}

absl::Status Inbox::Expect(uint64_t receive, uint64_t source, uint64_t device,
                           absl::StatusOr<TensorSpec> spec) {
  const Credit credit = Credit::ForReceive(spec.ok() ? spec->bytes() : 0);
  absl::Status status = TryExpect(receive, source, device, std::move(spec));
  return status.ok()
             ? status
             : session_.handles.RefuseCopy(receive, credit, status, source);
}

absl::Status Inbox::TryExpect(uint64_t receive, uint64_t source,
                              uint64_t device,
                              absl::StatusOr<TensorSpec> spec) {
  FARHAND_RETURN_IF_ERROR(spec.status());
  FARHAND_ASSIGN_OR_RETURN(DeviceResources* const resources,
                           session_.devices.ResourcesOf(device));
  auto output = std::make_shared<TensorHandle>(
      HandleId(receive), *std::move(spec), session_.devices[device].place);
  FARHAND_RETURN_IF_ERROR(session_.handles.table().Add(output));
  auto owned =
      std::make_unique<ReceiveTask>(*this, output, source, resources->memory());
  ReceiveTask& task = *owned;
  expected_.emplace(receive, &task);
  session_.executor.Submit(std::move(owned), {output});
  task.Accept(Unpark(receive));
  return absl::OkStatus();
}

void Inbox::Reached(uint64_t op_id) {
  reached_ = op_id;
  while (!parked_.empty() && parked_.begin()->first <= op_id) {
    const uint64_t stale = parked_.begin()->first;
    Unpark(stale).offers.Close(Over(stale));
  }
}

absl::Status Inbox::Deliver(v1::Delivery delivery, Origin origin) {
  Arrival arrival = {.origin = origin};
  if (delivery.has_error()) {
    arrival.content = DecodeError(delivery.error());
  } else if (std::ssize(delivery.data()) > kMaxInlineBytes) {
    arrival.content = Invalid("a delivery of ", delivery.data().size(),
                              " bytes is above the limit of ", kMaxInlineBytes);
  } else {
    arrival.content = std::move(*delivery.mutable_data());
  }
  if (ReceiveTask* const task = FindTask(delivery.receive())) {
    task->Accept(std::move(arrival));
  } else if (delivery.receive() > reached_) {
    return Park(delivery.receive(), std::move(arrival));
  }
  return absl::OkStatus();
}

void Inbox::Offer(uint64_t receive, const Writer& writer,
                  const v1::WriteRequest& offer, std::shared_ptr<void> pause) {
  const uint32_t stripes = std::max(offer.stripes(), 1U);
  if (stripes > kMostStripes || offer.stripe() >= stripes) {
    return writer->Close(Invalid("there is no stripe ", offer.stripe(), " of ",
                                 stripes, "; a tensor has at most ",
                                 kMostStripes));
  }
  Arrival arrival = {
      .offers = Offers(writer, offer, std::move(pause)),
      .origin = offer.from_peer() ? Origin::kPeer : Origin::kClient};
  if (ReceiveTask* const task = FindTask(receive))
    return task->Accept(std::move(arrival));
  const absl::Status parked =
      receive > reached_ ? Park(receive, std::move(arrival)) : Over(receive);
  if (!parked.ok()) writer->Close(parked);
}

void Inbox::AddChunk(uint64_t receive, const Writer& writer,
                     const v1::Chunk& chunk) {
  ReceiveTask* const task = FindTask(receive);
  if (task != nullptr && task->offers().Has(writer))
    return task->AddChunk(writer, chunk);
  writer->Close(Invalid("a chunk came without a grant"));
}

void Inbox::Withdraw(uint64_t receive, const Writer& writer) {
  if (ReceiveTask* const task = FindTask(receive))
    task->offers().Remove(writer);
  const auto early = parked_.find(receive);
  if (early == parked_.end() || early->second.content.has_value()) return;
  early->second.offers.Remove(writer);
  if (early->second.offers.empty()) Unpark(receive);
}

void Inbox::Fail(std::optional<uint64_t> source, const absl::Status& error) {
  std::vector<ReceiveTask*> doomed;
  for (const auto& [receive, task] : expected_) {
    if (!source.has_value() ||
        (*source == task->source() && task->NeedsSource()))
      doomed.push_back(task);
  }
  for (ReceiveTask* const task : doomed) task->Conclude(error);
  if (!source.has_value()) Reached(HandleId::kMaxOp);
}

Inbox::ReceiveTask* Inbox::FindTask(uint64_t receive) const {
  const auto found = expected_.find(receive);
  return found == expected_.end() ? nullptr : found->second;
}

absl::Status Inbox::Park(uint64_t receive, Arrival arrival) {
  if (receive > HandleId::kMaxOp)
    return Invalid("op id ", receive, " is too large");
  if (const auto early = parked_.find(receive); early != parked_.end()) {
    if (early->second.content.has_value())
      return arrival.offers.empty() ? absl::OkStatus() : Over(receive);
    Offers earlier = Unpark(receive).offers;
    if (arrival.content.has_value()) earlier.Close(Over(receive));
    earlier.Add(std::move(arrival.offers));
    arrival.offers = std::move(earlier);
  }
  if (!Credit{std::ssize(parked_) + 1, parked_bytes_ + arrival.bytes()}.FitsIn(
          kWindow)) {
    return absl::ResourceExhaustedError(
        "more tensors came ahead of their receives than the window allows");
  }
  parked_bytes_ += arrival.bytes();
  parked_.emplace(receive, std::move(arrival));
  return absl::OkStatus();
}

Inbox::Arrival Inbox::Unpark(uint64_t receive) {
  auto node = parked_.extract(receive);
  if (node.empty()) return {};
  parked_bytes_ -= node.mapped().bytes();
  return std::move(node.mapped());
}

}  // namespace farhand::internal
