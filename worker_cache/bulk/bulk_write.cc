#include "worker_cache/bulk/bulk_write.h"

#include <memory>
#include <utility>

#include "base/mutex.h"

namespace farhand::internal {
namespace {

// The outcome of a Write. The call and the chunk source share it, so `done`
// runs only once both have let go of it.
struct Ending {
  ~Ending() { std::move(done)(std::move(status), granted_offset); }

  CallDone done;
  absl::Status status;
  uint64_t granted_offset = 0;
};

class GrantListener final : public Sink<v1::WriteResponse> {
 public:
  GrantListener(ChunkSource bytes, CallDone done) : bytes_(std::move(bytes)) {
    ending_->done = std::move(done);
  }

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
    ending_->granted_offset = grant.offset();
    ChunkTarget target = TargetFor(requests);
    target.done = [requests, ending = ending_](absl::Status status) {
      if (!status.ok()) requests->Close(std::move(status));
    };
    stop_source_ =
        std::exchange(bytes_, nullptr)(grant.offset(), std::move(target));
  }

  void Close(absl::Status status) override {
    bytes_ = nullptr;
    if (stop_source_) std::exchange(stop_source_, nullptr)();
    std::exchange(ending_, nullptr)->status = std::move(status);
  }

 private:
  ChunkSource bytes_;
  Canceller stop_source_;
  std::shared_ptr<Ending> ending_ = std::make_shared<Ending>();

  Mutex mu_;
  SinkPtr<v1::WriteRequest> requests_ ABSL_GUARDED_BY(mu_);
};

}  // namespace

Canceller StartBulkWrite(WorkerInterface& worker, v1::WriteRequest offer,
                         ChunkSource bytes, CallDone done) {
  const auto listener =
      std::make_shared<GrantListener>(std::move(bytes), std::move(done));
  const SinkPtr<v1::WriteRequest> requests =
      worker.Write(listener, absl::InfiniteFuture());
  listener->set_requests(requests);
  requests->Send(std::move(offer));
  return CancellerFor(requests);
}

}  // namespace farhand::internal
