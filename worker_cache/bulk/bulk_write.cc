#include "worker_cache/bulk/bulk_write.h"

#include <memory>
#include <optional>
#include <utility>

#include "base/future.h"
#include "worker_cache/bulk/pacer.h"

namespace farhand::internal {
namespace {

using ByteCount = std::shared_ptr<std::atomic<int64_t>>;

// What the Write calls for one tensor share with the source of its chunks.
struct Writes {
  Writes(const Route& route, CallDone done, ChunkSource bytes, ByteCount sent)
      : calls(route, std::move(done)),
        bytes(std::move(bytes)),
        sent(std::move(sent)),
        eager(route.gauge != nullptr && route.first_attempt &&
              route.gauge->BeginEager()) {}
  ~Writes() {
    if (eager) gauge()->EndEager();
  }

  LinkGauge* gauge() const { return calls.route().gauge.get(); }

  StripeCalls calls;  // First, so that it reports after `bytes` has gone.
  const ChunkSource bytes;
  const ByteCount sent;
  const bool eager;
};

// Adds each full chunk to `sent` once the transport has finished with it.
void CountChunks(ChunkTarget& target, ByteCount sent) {
  target.send = [send = std::move(target.send),
                 sent = std::move(sent)](v1::Chunk chunk) mutable {
    // Not a short cord: that holds its bytes inline, where they move with it.
    if (const auto flat = chunk.data().TryFlat();
        flat && flat->size() == kChunkBytes) {
      chunk.set_data(absl::MakeCordFromExternal(
          *flat, [owner = chunk.data(), sent] { *sent += kChunkBytes; }));
    }
    send(std::move(chunk));
  };
}

// The sender's end of one Write call.
class StripeWriter final : public Sink<v1::WriteResponse> {
 public:
  StripeWriter(std::shared_ptr<Writes> writes, ByteRange stripe)
      : stripe_(stripe), writes_(std::move(writes)) {}

  // The call may end at any time, even before this.
  void Start(const std::shared_ptr<Writes>& writes,
             const SinkPtr<v1::WriteRequest>& requests,
             const v1::WriteRequest& offer) {
    std::shared_ptr<Pacer> pacer;
    if (offer.confirm()) {
      pacer =
          std::make_shared<Pacer>(TargetFor(requests).send, offer.stripes());
      pacer->Expect(writes->gauge()->round_trip());
      ended_.OnResolved([pacer] { pacer->Stop(); });
    }
    call_.Resolve(Call{requests, std::move(pacer)});
    requests->Send(offer);
    if (writes->eager) SendFrom(stripe_.begin, writes);
  }

  void Send(v1::WriteResponse response) override {
    if (!call_.resolved()) return;
    Pacer* const pacer = call_.result()->pacer.get();
    if (granted_offset_.has_value()) {
      if (pacer != nullptr) pacer->Confirm();
      return;
    }
    granted_offset_ = response.offset();
    if (pacer != nullptr) {
      writes_->gauge()->NoteRoundTrip(writes_->calls.age());
      pacer->Expect(writes_->gauge()->round_trip());
    }
    if (!writes_->eager) SendFrom(response.offset(), writes_);
  }

  void Close(absl::Status status) override {
    ended_.Finish(status);
    if (granted_offset_.has_value() && writes_->gauge() != nullptr)
      writes_->gauge()->NoteRoundTrip(call_.result()->pacer->quickest());
    std::exchange(writes_, nullptr)
        ->calls.NoteEnd(status, granted_offset_.value_or(stripe_.begin));
  }

 private:
  struct Call {
    SinkPtr<v1::WriteRequest> requests;
    std::shared_ptr<Pacer> pacer;  // Null if the worker confirms no chunks.
  };

  void SendFrom(uint64_t offset, const std::shared_ptr<Writes>& writes) {
    const Call& call = *call_.result();
    ChunkTarget target = TargetFor(call.requests);
    target.done = [requests = call.requests, writes](absl::Status status) {
      if (!status.ok()) requests->Close(std::move(status));
    };
    if (call.pacer != nullptr) {
      target.send = [pacer = call.pacer](v1::Chunk chunk) {
        pacer->Add(std::move(chunk));
      };
    }
    if (writes->sent != nullptr) {
      *writes->sent += static_cast<int64_t>(offset - stripe_.begin);
      CountChunks(target, writes->sent);
    }
    // After a success the source has sent all, and ends by itself. Cancelling a
    // relay's Read would report the end while its worker still held the tensor.
    ended_.OnResolved([this, cancel = writes->bytes({offset, stripe_.end},
                                                    std::move(target))] {
      if (ended_.failed()) cancel();
    });
  }

  const ByteRange stripe_;
  Future<Call> call_;
  Completion ended_;

  // Only the transport's thread uses these.
  std::shared_ptr<Writes> writes_;
  std::optional<uint64_t> granted_offset_;
};

}  // namespace

Canceller StartBulkWrite(WorkerInterface& worker, v1::WriteRequest offer,
                         const Route& route, ChunkSource bytes, CallDone done,
                         const ByteCount& sent) {
  if (sent != nullptr) *sent = 0;
  const auto writes =
      std::make_shared<Writes>(route, std::move(done), std::move(bytes), sent);
  offer.set_stripes(route.stripes.size());
  offer.set_confirm(route.gauge != nullptr);
  offer.set_eager(writes->eager);
  for (const ByteRange& stripe : route.stripes) {
    const auto writer = std::make_shared<StripeWriter>(writes, stripe);
    const SinkPtr<v1::WriteRequest> requests =
        worker.Write(writer, absl::InfiniteFuture());
    writer->Start(writes, requests, offer);
    writes->calls.Add(CancellerFor(requests));
    offer.set_stripe(offer.stripe() + 1);
  }
  return writes->calls.canceller();
}

}  // namespace farhand::internal
