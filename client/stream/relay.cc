#include "client/stream/relay.h"

#include <utility>

#include "absl/log/log.h"
#include "base/errors.h"
#include "client/stream/bulk_calls.h"
#include "client/stream/transaction.h"
#include "client/stream/transfer_entries.h"
#include "worker_cache/bulk/bulk_read.h"
#include "worker_cache/bulk/bulk_write.h"

namespace farhand::internal {

struct Relays::Pipe {
  const std::shared_ptr<WorkerInterface> source;
  const v1::ReadRequest request;
  const ByteRange range;
  ChunkTarget target;
  Canceller stop_reading;  // Set once the Read has started.
};

void Relays::Relay(Dispatcher& dispatcher, const LinkPtr& from,
                   v1::SendFailure failure) {
  const uint64_t receive = failure.receive();
  LinkPtr to;
  Attempt attempt;
  {
    Transaction transaction(dispatcher);
    // If either link is lost, the other's worker has been told so already.
    if (!from->partners().contains(failure.peer())) return;
    to = transaction.links().InSlot(failure.peer()).shared_from_this();
    if (!warned_ && from->worker().MayDial(to->worker())) {
      to->DeferWarning(absl::StrCat(
          from->worker().label(), " cannot reach ", to->worker().name, " at ",
          Escape(to->terms().peer_address),
          ", so their tensors go through this client, which is slower. If that "
          "is not its address for other workers, start it with --advertise. "
          "The cause: ",
          Escape(DecodeError(failure.error()).message())));
    }
    if (failure.has_delivery())
      return transaction.Batch(*to).Add(std::move(*failure.mutable_delivery()));
    attempt = NewAttempt(from->endpoint(), to->endpoint(), receive);
  }
  StartBulkCall(dispatcher, {from, to}, std::move(attempt),
                [dispatcher = dispatcher.shared_from_this(), from, to,
                 receive](const absl::Status& status) {
                  Transaction transaction(*dispatcher);
                  if (!status.ok()) {
                    AbortReceive(transaction, *to, receive,
                                 TransferError(*from, *to, status));
                  }
                  EndSend(transaction, *from, receive);
                });
}

void Relays::WarnOnce(std::string_view warning) {
  if (!warned_.exchange(true)) LOG(WARNING) << warning;
}

Attempt Relays::NewAttempt(Endpoint from, Endpoint to, uint64_t receive) {
  return [self = shared_from_this(), from = std::move(from), to = std::move(to),
          receive](CallDone done) {
    v1::WriteRequest offer;
    *offer.mutable_destination() = to.session;
    offer.set_receive(receive);
    return StartBulkWrite(
        *to.calls, std::move(offer), Route(),
        [self, from, receive](ByteRange range, ChunkTarget target) {
          v1::ReadRequest request;
          *request.mutable_source() = from.session;
          request.set_send(receive);
          return self->Enqueue(std::make_shared<Pipe>(
              from.calls, std::move(request), range, std::move(target)));
        },
        std::move(done));
  };
}

Canceller Relays::Enqueue(std::shared_ptr<Pipe> pipe) {
  Canceller cancel = [self = shared_from_this(), weak = std::weak_ptr(pipe)] {
    self->strand_->Post([self, weak] {
      const std::shared_ptr<Pipe> live = weak.lock();
      if (live == nullptr) return;
      if (std::erase(self->waiting_, live) == 0) return live->stop_reading();
      live->target.done(absl::CancelledError("cancelled"));
    });
  };
  strand_->Post([self = shared_from_this(), pipe = std::move(pipe)] {
    self->waiting_.push_back(pipe);
    self->StartWaiting();
  });
  return cancel;
}

void Relays::StartWaiting() {
  for (; room_ > 0 && !waiting_.empty(); waiting_.pop_front()) {
    --room_;
    Start(waiting_.front());
  }
}

void Relays::Start(const std::shared_ptr<Pipe>& pipe) {
  pipe->stop_reading = StartBulkRead(
      *pipe->source, pipe->request, Route(), {pipe->range},
      [self = shared_from_this(), pipe](const v1::Chunk& chunk,
                                        Sink<v1::ReadRequest>& call) {
        self->Forward(chunk, call.HoldReads(), pipe->target);
        return absl::OkStatus();
      },
      [self = shared_from_this(), pipe](absl::Status status,
                                        uint64_t /*progress*/) {
        std::exchange(pipe->target, {}).done(std::move(status));
        self->strand_->Post([self] {
          ++self->room_;
          self->StartWaiting();
        });
      });
}

void Relays::Forward(const v1::Chunk& chunk, std::shared_ptr<void> hold,
                     ChunkTarget& target) {
  // gRPC frees a cord that it has sent from inside its own locks. Freeing the
  // original or the hold would call gRPC again, so that is left to the strand.
  const std::shared_ptr<const absl::Cord> original(
      new absl::Cord(chunk.data()), [strand = strand_, hold = std::move(hold)](
                                        const absl::Cord* cord) mutable {
        strand->Post([cord, hold = std::move(hold)] { delete cord; });
      });
  absl::Cord borrowed;
  for (const std::string_view piece : original->Chunks())
    borrowed.Append(absl::MakeCordFromExternal(piece, [original] {}));
  // An embedded worker gives all of a tensor in one chunk.
  for (size_t start = 0; start < borrowed.size(); start += kChunkBytes) {
    v1::Chunk part;
    part.set_offset(chunk.offset() + start);
    part.set_data(borrowed.Subcord(start, kChunkBytes));
    target.send(std::move(part));
  }
}

}  // namespace farhand::internal
