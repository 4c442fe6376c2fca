#include "worker_cache/bulk/bulk_write.h"

#include <memory>
#include <utility>

#include "base/mutex.h"

namespace farhand::internal {
namespace {

using ByteCount = std::shared_ptr<std::atomic<int64_t>>;

// What the Write calls for one tensor share with the source of its chunks.
struct Writes {
  Writes(CallDone done, ChunkSource bytes, ByteCount sent)
      : calls(std::move(done)),
        bytes(std::move(bytes)),
        sent(std::move(sent)) {}

  StripeCalls calls;  // First, so that it reports after `bytes` has gone.
  const ChunkSource bytes;
  const ByteCount sent;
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

class GrantListener final : public Sink<v1::WriteResponse> {
 public:
  GrantListener(std::shared_ptr<Writes> writes, ByteRange stripe)
      : writes_(std::move(writes)), rest_(stripe) {}

  // Call before the offer goes out.
  void set_requests(SinkPtr<v1::WriteRequest> requests) {
    MutexLock lock(mu_);
    requests_ = std::move(requests);
  }

  void Send(v1::WriteResponse grant) override {
    SinkPtr<v1::WriteRequest> requests;
    {
      MutexLock lock(mu_);
      requests.swap(requests_);
    }
    if (requests == nullptr) return;
    ChunkTarget target = TargetFor(requests);
    target.done = [requests, writes = writes_](absl::Status status) {
      if (!status.ok()) requests->Close(std::move(status));
    };
    if (writes_->sent != nullptr) {
      *writes_->sent += static_cast<int64_t>(grant.offset() - rest_.begin);
      CountChunks(target, writes_->sent);
    }
    rest_.begin = grant.offset();
    stop_source_ = writes_->bytes(rest_, std::move(target));
  }

  void Close(absl::Status status) override {
    if (stop_source_) std::exchange(stop_source_, nullptr)();
    std::exchange(writes_, nullptr)->calls.NoteEnd(status, rest_.begin);
  }

 private:
  std::shared_ptr<Writes> writes_;
  ByteRange rest_;  // What the worker is not known to have.
  Canceller stop_source_;

  Mutex mu_;
  SinkPtr<v1::WriteRequest> requests_ ABSL_GUARDED_BY(mu_);
};

}  // namespace

Canceller StartBulkWrite(WorkerInterface& worker, v1::WriteRequest offer,
                         absl::Span<const ByteRange> stripes, ChunkSource bytes,
                         CallDone done, const ByteCount& sent) {
  if (sent != nullptr) *sent = 0;
  const auto writes =
      std::make_shared<Writes>(std::move(done), std::move(bytes), sent);
  offer.set_stripes(stripes.size());
  for (const ByteRange& stripe : stripes) {
    const auto listener = std::make_shared<GrantListener>(writes, stripe);
    const SinkPtr<v1::WriteRequest> requests =
        worker.Write(listener, absl::InfiniteFuture());
    listener->set_requests(requests);
    requests->Send(offer);
    offer.set_stripe(offer.stripe() + 1);
    writes->calls.Add(CancellerFor(requests));
  }
  return writes->calls.canceller();
}

}  // namespace farhand::internal
