#include "client/stream/link.h"

#include <algorithm>

#include "base/errors.h"
#include "base/version.h"
#include "ops/registry.h"

namespace farhand::internal {
namespace {

int64_t AtMost(uint64_t count, int64_t limit) {
  return static_cast<int64_t>(std::min<uint64_t>(count, limit));
}

Terms TermsOf(const v1::Welcome& welcome, const WorkerInfo& worker) {
  constexpr int64_t kPlenty = int64_t{1} << 60;
  const v1::DescribeResponse& description = welcome.worker();
  Terms terms = {.lease = absl::Milliseconds(description.lease_ms()),
                 .version = welcome.version(),
                 .window = {AtMost(welcome.window_ops(), kPlenty),
                            AtMost(welcome.window_bytes(), kPlenty)},
                 .max_handles = AtMost(welcome.max_handles(), kPlenty),
                 .release = description.release(),
                 .peer_address = description.advertised_address().empty()
                                     ? worker.address
                                     : description.advertised_address()};
  for (const OpDef& op : AllOps()) {
    if (std::ranges::count(description.ops(), op.name) == 0)
      terms.missing_ops.insert(&op);
  }
  if (welcome.has_no_torch()) terms.no_torch = DecodeError(welcome.no_torch());
  if (terms.version < kVersionWithTorch) {
    terms.no_torch = absl::FailedPreconditionError(absl::StrCat(
        worker.label(), " is Farhand ", Quote(terms.release),
        ", from before PyTorch ops; upgrade it, and start it with --torch"));
  }
  return terms;
}

}  // namespace

Link::Link(WorkerPtr worker, uint32_t slot, const Link* predecessor)
    : worker_(std::move(worker)), slot_(slot), terms_{.lease = worker_->lease} {
  for (uint32_t device = 0; device < worker_->num_devices; ++device)
    places_.push_back(std::make_shared<Place>(worker_->name, 0, device, lost_));
  if (predecessor == nullptr) return;
  terms_ = predecessor->terms_;
  abandoned_session_ =
      predecessor->session_.value_or(predecessor->abandoned_session_);
}

void Link::CreateStream(v1::Hello hello, std::shared_ptr<PolledQueue> queue,
                        SinkPtr<v1::RunResponse> replies) {
  asked_for_profile_ = hello.profile();
  hello.set_task_name(worker_->name);
  hello.set_address(worker_->address);
  *hello.mutable_abandoned() = abandoned_session_;
  stream_ = std::make_shared<OpStream>(
      OpStream::Options{worker_->calls, worker_->label(), std::move(queue),
                        std::move(hello), terms_.lease},
      std::move(replies));
}

RemoteAddress Link::AddressOf(HandleId id) const {
  return {worker_->name, places_.front()->incarnation, id};
}

absl::Status Link::AcceptWelcome(const v1::Welcome& welcome) {
  if (welcome.version() < kMinProtocolVersion ||
      welcome.version() > kMaxProtocolVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the worker, Farhand ", Quote(welcome.worker().release()),
        ", chose protocol version ", welcome.version(),
        ", which this client, Farhand ", kRelease, ", does not speak"));
  }
  session_ = welcome.session();
  terms_ = TermsOf(welcome, *worker_);
  if (terms_.version >= kVersionWithStripes && !worker_->embedded())
    gauge_ = std::make_shared<LinkGauge>(age_.elapsed());
  for (const auto& place : places_)
    place->incarnation = session_->incarnation();
  return absl::OkStatus();
}

Endpoint Link::endpoint() const {
  return {worker_->calls, session_.value_or(v1::SessionRef()), gauge_};
}

void Link::NoteProgress(const v1::RunResponse& response) {
  if (response.has_gpu_fault())
    gpu_fault_ =
        WithContext(worker_->label(), DecodeError(response.gpu_fault()));
  if (response.has_engine_loss()) {
    engine_loss_ = DecodeError(response.engine_loss().error());
    engine_lost_up_to_ = response.engine_loss().up_to();
  }
  batches_.Acknowledge(response.received_up_to());
  finished_ = {AtMost(response.finished_ops(), issued_.ops),
               AtMost(response.finished_bytes(), issued_.bytes)};
}

absl::Status Link::CheckHandleLimit(int64_t new_handles) const {
  if (handles_ + new_handles <= terms_.max_handles) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat(worker_->label(), " allows a session ", terms_.max_handles,
                   " handles; release tensors or raise --max_handles"));
}

v1::Peer Link::Introduce(const Link& other) {
  partners_.insert(other.slot_);
  v1::Peer peer;
  peer.set_slot(other.slot_);
  peer.set_task_name(other.worker_->name);
  if (other.welcomed()) {
    *peer.mutable_session() = *other.session_;
    peer.set_version(other.terms_.version);
  }
  // Without an address, the worker asks the client to relay.
  if (worker_->MayDial(*other.worker_))
    peer.set_address(other.terms_.peer_address);
  return peer;
}

AnswerPtr& Link::CachedInference(const std::string& serialized_question) {
  if (inferences_.size() == kSignatureSlots) inferences_.clear();
  return inferences_[serialized_question];
}

absl::Status TransferError(const Link& from, const Link& to,
                           const absl::Status& cause) {
  return WithContext(absl::StrCat("transfer from ", from.worker().label(),
                                  " to ", to.worker().label()),
                     cause);
}

}  // namespace farhand::internal
