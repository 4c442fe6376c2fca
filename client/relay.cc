#include "client/relay.h"

#include <utility>

#include "worker_cache/bulk_read.h"
#include "worker_cache/bulk_write.h"

namespace farhand::internal {

struct Relays::Pipe {
  const std::shared_ptr<WorkerInterface> source;
  const v1::ReadRequest request;
  ChunkTarget target;
  Canceller stop_reading;  // Once it has started.
};

Attempt Relays::NewAttempt(Endpoint from, Endpoint to, uint64_t receive) {
  return [self = shared_from_this(), from = std::move(from), to = std::move(to),
          receive](CallDone done) {
    v1::WriteRequest offer;
    *offer.mutable_destination() = to.session;
    offer.set_receive(receive);
    return StartBulkWrite(
        *to.calls, std::move(offer),
        [self, from, receive](uint64_t offset, ChunkTarget target) {
          v1::ReadRequest request;
          *request.mutable_source() = from.session;
          request.set_send(receive);
          request.set_offset(offset);
          return self->Enqueue(std::make_shared<Pipe>(
              from.calls, std::move(request), std::move(target)));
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
      *pipe->source, pipe->request,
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
  // gRPC lets go of a cord where it must not be called again.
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
