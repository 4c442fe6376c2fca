#include "worker_cache/bulk/bulk_read.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/mutex.h"

namespace farhand::internal {
namespace {

// What the Read calls for one tensor share.
struct Reads {
  Reads(const Route& route, CallDone done, ChunkTaker take)
      : calls(route, std::move(done)), take(std::move(take)) {}

  StripeCalls calls;  // First, so that it reports after `take` has gone.
  ChunkTaker take;
};

class ChunkListener final : public Sink<v1::ReadResponse> {
 public:
  ChunkListener(std::shared_ptr<Reads> reads, uint64_t begin)
      : reads_(std::move(reads)), reached_(begin) {}

  // Call before the request goes out.
  void set_call(SinkPtr<v1::ReadRequest> call) ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    call_ = std::move(call);
  }

  void Send(v1::ReadResponse response) override {
    LinkGauge* const gauge = reads_->calls.route().gauge.get();
    if (gauge != nullptr && !std::exchange(has_begun_, true))
      gauge->NoteRoundTrip(reads_->calls.age());
    reached_ = response.chunk().offset() + response.chunk().data().size();
    const SinkPtr<v1::ReadRequest> requests = call();
    if (requests == nullptr || !refusal_.ok()) return;
    // The confirmation goes first, so that the next chunk overlaps the copy.
    if (gauge != nullptr) requests->Send({});
    refusal_ = reads_->take(response.chunk(), *requests);
    if (!refusal_.ok()) requests->Close(refusal_);
  }

  void Close(absl::Status status) override {
    refusal_.Update(std::move(status));
    std::exchange(reads_, nullptr)->calls.NoteEnd(refusal_, reached_);
  }

 private:
  SinkPtr<v1::ReadRequest> call() ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    return call_;
  }

  std::shared_ptr<Reads> reads_;
  uint64_t reached_;
  bool has_begun_ = false;
  absl::Status refusal_;

  Mutex mu_;
  SinkPtr<v1::ReadRequest> call_ ABSL_GUARDED_BY(mu_);
};

}  // namespace

Canceller StartBulkRead(WorkerInterface& worker, v1::ReadRequest request,
                        const Route& route, absl::Span<const ByteRange> missing,
                        ChunkTaker take, CallDone done) {
  const auto reads =
      std::make_shared<Reads>(route, std::move(done), std::move(take));
  if (route.gauge != nullptr) {
    request.set_stripes(std::ranges::count(missing, false, &ByteRange::empty));
    request.set_round_trip_us(
        absl::ToInt64Microseconds(route.gauge->round_trip()));
  }
  for (const ByteRange& stripe : missing) {
    if (stripe.empty()) {
      reads->calls.NoteEnd(absl::OkStatus(), stripe.begin);
      continue;
    }
    const auto listener = std::make_shared<ChunkListener>(reads, stripe.begin);
    const SinkPtr<v1::ReadRequest> call =
        worker.Read(listener, absl::InfiniteFuture());
    listener->set_call(call);
    request.set_offset(stripe.begin);
    request.set_end(stripe.end);
    call->Send(request);
    reads->calls.Add(CancellerFor(call));
  }
  return reads->calls.canceller();
}

}  // namespace farhand::internal
