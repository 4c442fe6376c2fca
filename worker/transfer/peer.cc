#include "worker/transfer/peer.h"

#include <utility>

#include "worker_cache/bulk/bulk_write.h"

namespace farhand::internal {

void Peer::Define(const v1::Peer& peer) {
  defined_ = true;
  destination_ = peer.session();
  if (peer.version() >= kVersionWithStripes)
    gauge_ = std::make_shared<LinkGauge>();
  const absl::StatusOr<Address> address = Address::Parse(peer.address());
  obstacle_ = address.status();
  if (address.ok()) {
    worker_ = session_.worker.peers.GetWorkerAt(
        *address, destination_.incarnation(), session_.hello.peer_roots());
  }
}

void Peer::Push(v1::Delivery delivery, StatusCallback done) {
  if (stream_ == nullptr) OpenStream();
  next_bytes_ += (*next_.add_deliveries() = std::move(delivery)).ByteSizeLong();
  unaccepted_.push_back(std::move(done));
  idle_ticks_ = 0;
  if (next_bytes_ > kMaxMessageBytes / 2) Flush();
}

Canceller Peer::Write(uint64_t receive, const Route& route, ChunkSource bytes,
                      StatusCallback done) {
  v1::WriteRequest offer;
  *offer.mutable_destination() = destination_;
  offer.set_receive(receive);
  offer.set_from_peer(true);
  return StartBulkWrite(
      *worker_, std::move(offer), route, std::move(bytes),
      [enter = session_.enter, done = std::move(done)](
          absl::Status status, uint64_t /*progress*/) mutable {
        enter([done = std::move(done), status = std::move(status)]() mutable {
          std::move(done)(std::move(status));
        });
      });
}

void Peer::Flush() {
  next_bytes_ = 0;
  if (!flushed()) stream_->Send(std::exchange(next_, {}));
}

void Peer::GiveUp(const absl::Status& error) {
  // Only these errors mean that the peer cannot be reached. Any other is the
  // receiver's verdict on one tensor.
  if (absl::IsUnavailable(error) || absl::IsUnauthenticated(error) ||
      absl::IsUnimplemented(error)) {
    if (reachable()) session_.worker.counters->Count(ErrorKind::kPeer);
    obstacle_ = error;
  }
}

absl::Status Peer::Avoid() {
  avoided_ = true;
  return obstacle_;
}

void Peer::Tick() {
  Probe();
  if (stream_ == nullptr || !reachable() || !unaccepted_.empty() ||
      ++idle_ticks_ < kTicksInLease / 4)
    return;
  ++stream_number_;
  std::exchange(stream_, nullptr)->Close(absl::CancelledError("idle"));
}

void Peer::Probe() {
  if (!std::exchange(avoided_, false) || reachable() || worker_ == nullptr)
    return;
  if (stream_ == nullptr) OpenStream();
  stream_->Send(std::exchange(next_, {}));
}

void Peer::Close() {
  if (stream_ != nullptr) stream_->Close(absl::CancelledError("cancelled"));
}

void Peer::OpenStream() {
  *next_.mutable_destination() = destination_;
  accepted_ = 0;
  idle_ticks_ = 0;
  const auto if_current = [self = shared_from_this(), enter = session_.enter,
                           number = stream_number_](auto method,
                                                    const auto& news) {
    enter([=] {
      if (self->stream_number_ == number) ((*self).*method)(news);
    });
  };
  stream_ =
      worker_->Push(MakeSink<v1::PushResponse>(
                        [if_current](const v1::PushResponse& response) {
                          if_current(&Peer::OnAccepted, response.accepted());
                        },
                        [if_current](const absl::Status& status) {
                          if_current(&Peer::OnStreamEnd, status);
                        }),
                    absl::InfiniteFuture());
}

void Peer::OnAccepted(uint64_t count) {
  obstacle_ = absl::OkStatus();
  for (; accepted_ < count && !unaccepted_.empty(); ++accepted_) {
    std::move(unaccepted_.front())(absl::OkStatus());
    unaccepted_.pop_front();
  }
}

// The next push opens a new stream.
void Peer::OnStreamEnd(absl::Status status) {
  stream_ = nullptr;
  status.Update(absl::UnavailableError("the peer ended the stream"));
  for (StatusCallback& done : std::exchange(unaccepted_, {}))
    std::move(done)(status);
}

}  // namespace farhand::internal
