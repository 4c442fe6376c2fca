#include "worker_cache/bulk/bulk_read.h"

#include <memory>
#include <utility>

#include "base/mutex.h"

namespace farhand::internal {
namespace {

class ChunkListener final : public Sink<v1::ReadResponse> {
 public:
  ChunkListener(ChunkTaker take, CallDone done)
      : take_(std::move(take)), done_(std::move(done)) {}

  // Call before the request goes out.
  void set_call(SinkPtr<v1::ReadRequest> call) ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    call_ = std::move(call);
  }

  void Send(v1::ReadResponse response) override {
    progress_ = response.chunk().offset() + response.chunk().data().size();
    const SinkPtr<v1::ReadRequest> requests = call();
    if (requests == nullptr || !refusal_.ok()) return;
    refusal_ = take_(response.chunk(), *requests);
    if (!refusal_.ok()) requests->Close(refusal_);
  }

  void Close(absl::Status status) override {
    take_ = nullptr;
    refusal_.Update(std::move(status));
    std::exchange(done_, nullptr)(refusal_, progress_);
  }

 private:
  SinkPtr<v1::ReadRequest> call() ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    return call_;
  }

  ChunkTaker take_;
  CallDone done_;
  absl::Status refusal_;
  uint64_t progress_ = 0;

  Mutex mu_;
  SinkPtr<v1::ReadRequest> call_ ABSL_GUARDED_BY(mu_);
};

}  // namespace

Canceller StartBulkRead(WorkerInterface& worker, v1::ReadRequest request,
                        ChunkTaker take, CallDone done) {
  const auto listener =
      std::make_shared<ChunkListener>(std::move(take), std::move(done));
  const SinkPtr<v1::ReadRequest> call =
      worker.Read(listener, absl::InfiniteFuture());
  listener->set_call(call);
  call->Send(std::move(request));
  return CancellerFor(call);
}

}  // namespace farhand::internal
