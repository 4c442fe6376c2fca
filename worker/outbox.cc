#include "worker/outbox.h"

#include <deque>
#include <utility>

#include "base/errors.h"
#include "worker/payload.h"
#include "worker_cache/bulk_write.h"

namespace farhand::internal {

class Outbox::SendTask final : public Task {
 public:
  SendTask(Peer& peer, HandlePtr tensor, uint64_t receive)
      : Task(Credit::ForSend(), {.inputs = {std::move(tensor)}}),
        peer_(peer),
        receive_(receive) {}

  uint64_t receive() const { return receive_; }

  // The one way out.
  void Conclude(const absl::Status& delivery);

 private:
  void Start() override;
  void Send(const absl::Status& filled);
  void Push(absl::StatusOr<std::string> content);

  Peer& peer_;
  const uint64_t receive_;
  int64_t payload_bytes_ = 0;
};

// The calls to one peer. Only the end of a call concludes the sends that are on
// it, so giving up means cancelling the calls.
class Outbox::Peer {
 public:
  Peer(Outbox& outbox, const v1::Peer& peer)
      : outbox_(outbox), slot_(peer.slot()), destination_(peer.session()) {
    const absl::StatusOr<Address> address = Address::Parse(peer.address());
    lost_ = address.status();
    if (address.ok())
      worker_ = session().worker.peers.GetWorkerAt(*address,
                                                   destination_.incarnation());
  }

  SessionState& session() const { return outbox_.session_; }
  uint32_t slot() const { return slot_; }
  const absl::Status& lost() const { return lost_; }

  void Push(SendTask& task, absl::StatusOr<std::string> content) {
    if (next_.deliveries().empty()) outbox_.unflushed_.push_back(this);
    v1::Delivery& delivery = *next_.add_deliveries();
    delivery.set_receive(task.receive());
    if (content.ok()) {
      delivery.set_data(*std::move(content));
    } else {
      EncodeError(content.status(), delivery.mutable_error());
    }
    if (stream_ == nullptr) OpenStream();
    unaccepted_.push_back(&task);
    next_bytes_ += delivery.ByteSizeLong();
    if (next_bytes_ > kMaxMessageBytes / 16) Flush();
  }

  void Write(SendTask& task, ChunkSource bytes) {
    writes_[&task] = StartBulkWrite(
        *worker_, destination_, task.receive(), std::move(bytes),
        [this, &task, enter = session().enter](absl::Status status) {
          enter([this, &task, status = std::move(status)] {
            writes_.erase(&task);
            task.Conclude(status);
          });
        });
  }

  void Flush() {
    next_bytes_ = 0;
    if (!next_.deliveries().empty()) stream_->Send(std::exchange(next_, {}));
  }

  void GiveUp(const absl::Status& error) {
    lost_.Update(error);
    if (stream_ != nullptr) stream_->Close(error);
    for (const auto& [task, cancel] : writes_) cancel();
  }

 private:
  void OpenStream() {
    *next_.mutable_destination() = destination_;
    accepted_ = 0;
    stream_ = worker_->Push(
        MakeSink<v1::PushResponse>(
            [this, enter = session().enter](const v1::PushResponse& response) {
              enter([this, count = response.accepted()] { OnAccepted(count); });
            },
            [this, enter = session().enter](absl::Status status) {
              enter(
                  [this, status = std::move(status)] { OnStreamEnd(status); });
            }),
        absl::InfiniteFuture());
  }

  void OnAccepted(uint64_t count) {
    for (; accepted_ < count && !unaccepted_.empty(); ++accepted_) {
      unaccepted_.front()->Conclude(absl::OkStatus());
      unaccepted_.pop_front();
    }
  }

  // The next push opens another, so a retry can work.
  void OnStreamEnd(absl::Status status) {
    stream_ = nullptr;
    status.Update(absl::UnavailableError("the peer ended the stream"));
    for (SendTask* const task : std::exchange(unaccepted_, {}))
      task->Conclude(status);
  }

  Outbox& outbox_;
  const uint32_t slot_;
  const v1::SessionRef destination_;
  std::shared_ptr<WorkerInterface> worker_;
  absl::Status lost_;

  SinkPtr<v1::PushRequest> stream_;
  v1::PushRequest next_;  // Empty between turns.
  size_t next_bytes_ = 0;
  std::deque<SendTask*> unaccepted_;
  uint64_t accepted_ = 0;

  absl::flat_hash_map<SendTask*, Canceller> writes_;
};

void Outbox::SendTask::Start() {
  WhenFilled(peer_.session(), inputs(),
             [this](const absl::Status& filled) { Send(filled); });
}

void Outbox::SendTask::Send(const absl::Status& filled) {
  if (!filled.ok() || !peer_.lost().ok())
    return Push(filled.ok() ? peer_.lost() : filled);
  const TensorHandle& tensor = *inputs()[0];
  if (tensor.spec().bytes() <= kMaxInlineBytes) {
    return CopyPayload(
        peer_.session(), tensor,
        [this](absl::StatusOr<std::string> data) { Push(std::move(data)); });
  }
  absl::StatusOr<ChunkSource> chunks = PayloadChunks(peer_.session(), tensor);
  if (!chunks.ok()) return Push(chunks.status());
  payload_bytes_ = tensor.spec().bytes();
  peer_.Write(*this, *std::move(chunks));
}

void Outbox::SendTask::Push(absl::StatusOr<std::string> content) {
  if (!peer_.lost().ok()) return Conclude(peer_.lost());
  if (content.ok()) payload_bytes_ = std::ssize(*content);
  peer_.Push(*this, std::move(content));
}

void Outbox::SendTask::Conclude(const absl::Status& delivery) {
  if (delivery.ok()) {
    peer_.session().worker.counters->bytes_to_peers += payload_bytes_;
  } else {
    peer_.session().replier.SendFailure(peer_.slot(), receive_, delivery);
  }
  Finish();
}

Outbox::Outbox(SessionState& session) : session_(session) {}

Outbox::~Outbox() = default;

absl::Status Outbox::AddPeer(const v1::Peer& peer) {
  if (peer.slot() == kClientSlot || peers_.contains(peer.slot()))
    return Invalid("peer slot ", peer.slot(), " is taken");
  constexpr size_t kMaxPeers = 4096;
  if (peers_.size() == kMaxPeers)
    return Invalid("a session may send to at most ", kMaxPeers, " peers");
  peers_.emplace(peer.slot(), std::make_unique<Peer>(*this, peer));
  return absl::OkStatus();
}

absl::Status Outbox::Send(HandlePtr tensor, uint64_t peer, uint64_t receive) {
  const auto found = peers_.find(peer);
  if (found == peers_.end()) {
    session_.executor.Skip(Credit::ForSend());
    return Invalid("peer slot ", peer, " is not defined");
  }
  session_.executor.Submit(
      std::make_unique<SendTask>(*found->second, std::move(tensor), receive));
  return absl::OkStatus();
}

void Outbox::Flush() {
  for (Peer* const peer : unflushed_) peer->Flush();
  unflushed_.clear();
}

void Outbox::Fail(std::optional<uint64_t> peer, const absl::Status& error) {
  for (const auto& [slot, link] : peers_) {
    if (peer.value_or(slot) == slot) link->GiveUp(error);
  }
}

}  // namespace farhand::internal
