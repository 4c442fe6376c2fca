#include "worker/transfer/outbox.h"

#include <utility>

#include "base/errors.h"
#include "worker/transfer/payload.h"

namespace farhand::internal {

// One SEND entry. It holds its tensor until the peer or the client has the
// data, or the send is cancelled.
class Outbox::SendTask final : public Task {
 public:
  enum class State : uint8_t { kPreparing, kAwaitingPeer, kSent, kHeld };

  SendTask(Outbox& outbox, std::shared_ptr<Peer> peer, HandlePtr tensor,
           uint64_t receive)
      : Task(Credit::ForSend(),
             {.inputs = {std::move(tensor)}, .demand = Demand::kTransfer}),
        outbox_(outbox),
        peer_(std::move(peer)),
        receive_(receive),
        probe_(outbox.session_.recording) {}

  State state() const { return state_; }
  const Peer& peer() const { return *peer_; }
  const HandlePtr& tensor() const { return inputs()[0]; }

  // Each attempt begins here.
  void Start() override {
    if (cancelled()) return End();
    state_ = peer_->defined() ? State::kPreparing : State::kAwaitingPeer;
    if (state_ == State::kAwaitingPeer) return;
    WhenFilled(session(), inputs(),
               [this](const absl::Status& filled) { Send(filled); });
  }

 private:
  // Two, because the first attempt may only find that an idle connection had
  // broken.
  static constexpr int kDirectAttempts = 2;

  SessionContext& session() const { return outbox_.session_; }
  bool must_relay() const {
    return failures_ == kDirectAttempts || !peer_->reachable();
  }

  // Whether the tensor travels inside a message, rather than in chunks. A small
  // tensor that must be relayed rides in a reply to the client. If many replies
  // are unconfirmed it is held like a large one, so that a burst of relays does
  // not look like a client that has stopped reading.
  bool goes_inline() const {
    const int64_t bytes = tensor()->spec().bytes();
    return bytes <= kMaxInlineBytes &&
           (bytes == 0 || !must_relay() ||
            session().replier.unconfirmed_bytes() < kMostUnreadBytes / 2);
  }

  void Send(const absl::Status& filled) {
    if (cancelled()) return End();
    if (!filled.ok()) return Push(filled);
    probe_.Begin();
    if (goes_inline()) {
      return CopyPayload(
          session(), *tensor(),
          [this](absl::StatusOr<std::string> data) { Push(std::move(data)); });
    }
    absl::StatusOr<ChunkSource> chunks = PayloadChunks(session(), *tensor());
    if (!chunks.ok()) return Push(chunks.status());
    if (must_relay()) {
      state_ = State::kHeld;
      return session().replier.SendFailure(Failure());
    }
    state_ = State::kSent;
    const int64_t size = tensor()->spec().bytes();
    if (failures_ == 0) route_ = peer_->RouteFor(size);
    route_.first_attempt = failures_ == 0;
    stop_write_ =
        peer_->Write(receive_, route_, *std::move(chunks), WhenDelivered(size));
  }

  void Push(absl::StatusOr<std::string> content) {
    if (cancelled()) return End();
    // While this tensor was being copied from a GPU, other relays may have used
    // up the room for replies.
    if (content.ok() && !goes_inline()) return Send(absl::OkStatus());
    probe_.End();
    v1::Delivery delivery;
    delivery.set_receive(receive_);
    content.ok() ? delivery.set_data(*std::move(content))
                 : EncodeError(content.status(), delivery.mutable_error());
    const int64_t bytes = std::ssize(delivery.data());
    if (must_relay()) {
      v1::SendFailure failure = Failure();
      *failure.mutable_delivery() = std::move(delivery);
      session().worker.counters->bytes_to_clients += bytes;
      session().replier.SendFailure(std::move(failure));
      return End();
    }
    state_ = State::kSent;
    if (peer_->flushed()) outbox_.unflushed_.push_back(peer_);
    peer_->Push(std::move(delivery), WhenDelivered(bytes));
  }

  StatusCallback WhenDelivered(int64_t bytes) {
    return [this, bytes](const absl::Status& status) {
      if (status.ok()) session().worker.counters->bytes_to_peers += bytes;
      if (status.ok() || absl::IsAlreadyExists(status) || cancelled())
        return End();
      last_error_ = status;
      if (++failures_ == kDirectAttempts) peer_->GiveUp(status);
      Start();
    };
  }

  v1::SendFailure Failure() {
    v1::SendFailure failure;
    failure.set_peer(peer_->slot());
    failure.set_receive(receive_);
    last_error_.Update(peer_->Avoid());
    EncodeError(last_error_, failure.mutable_error());
    return failure;
  }

  // In the other states a callback is pending, and will check cancelled().
  void Cancel() override {
    if (state_ == State::kAwaitingPeer || state_ == State::kHeld) return End();
    if (stop_write_) stop_write_();
  }

  void End() {
    if (probe_.begun()) {
      probe_.Record({.kind = v1::Trace::SEND,
                     .name = peer_->name(),
                     .device = tensor()->place()->device,
                     .id = receive_,
                     .bytes = tensor()->spec().bytes()});
    }
    outbox_.sends_.erase(receive_);
    Finish();
  }

  std::string Name() const override {
    return absl::StrCat("the send of ", tensor()->id(), " to ", peer_->name());
  }
  std::string Activity() const override {
    return state_ == State::kHeld ? "waits for the client to relay it"
                                  : "waits for the receiver";
  }

  Outbox& outbox_;
  const std::shared_ptr<Peer> peer_;
  const uint64_t receive_;
  Probe probe_;
  State state_ = State::kPreparing;
  Route route_;
  Canceller stop_write_;
  int failures_ = 0;
  absl::Status last_error_;
};

absl::Status Outbox::AddPeer(const v1::Peer& introduction) {
  FARHAND_ASSIGN_OR_RETURN(const std::shared_ptr<Peer> peer,
                           peers_.Add(introduction));
  if (!peer->defined()) return absl::OkStatus();
  for (const uint64_t receive : SendsTo(*peer)) {
    if (SendTask& send = *sends_.at(receive);
        send.state() == SendTask::State::kAwaitingPeer)
      send.Start();
  }
  return absl::OkStatus();
}

void Outbox::RemovePeer(uint64_t slot) {
  const std::shared_ptr<Peer> peer = peers_.Remove(slot);
  if (peer == nullptr) return;
  for (const uint64_t receive : SendsTo(*peer)) EndSend(receive);
  peer->Close();
}

absl::Status Outbox::Send(HandlePtr tensor, uint64_t peer, uint64_t receive) {
  std::shared_ptr<Peer> destination = peers_.Find(peer);
  if (destination == nullptr || sends_.contains(receive)) {
    session_.executor.Skip(Credit::ForSend());
    return destination == nullptr
               ? Invalid("peer slot ", peer, " is not defined")
               : Invalid("receive ", receive, " already has a send");
  }
  auto task = std::make_unique<SendTask>(*this, std::move(destination),
                                         std::move(tensor), receive);
  sends_.emplace(receive, task.get());
  session_.executor.Submit(std::move(task));
  return absl::OkStatus();
}

void Outbox::EndSend(uint64_t receive) {
  if (const auto send = sends_.find(receive); send != sends_.end())
    session_.executor.Cancel(*send->second);
}

absl::StatusOr<HandlePtr> Outbox::Held(uint64_t receive) const {
  const auto send = sends_.find(receive);
  if (send == sends_.end() || send->second->state() != SendTask::State::kHeld)
    return absl::NotFoundError(absl::StrCat("no send to receive ", receive,
                                            " is waiting to be relayed"));
  return send->second->tensor();
}

void Outbox::Flush() {
  for (const std::shared_ptr<Peer>& peer : unflushed_) peer->Flush();
  unflushed_.clear();
}

std::vector<uint64_t> Outbox::SendsTo(const Peer& peer) const {
  std::vector<uint64_t> receives;
  for (const auto& [receive, send] : sends_) {
    if (&send->peer() == &peer) receives.push_back(receive);
  }
  return receives;
}

}  // namespace farhand::internal
