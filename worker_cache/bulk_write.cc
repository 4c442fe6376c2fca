#include "worker_cache/bulk_write.h"

#include <memory>
#include <utility>

#include "base/mutex.h"
#include "worker_cache/chunks.h"

namespace farhand::internal {
namespace {

class GrantListener final : public Sink<v1::WriteResponse> {
 public:
  GrantListener(absl::Cord bytes,
                absl::AnyInvocable<void(absl::Status) &&> done)
      : bytes_(std::move(bytes)), done_(std::move(done)) {}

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
    if (requests != nullptr) SendChunks(bytes_, grant.offset(), *requests);
  }

  void Close(absl::Status status) override {
    bytes_.Clear();
    std::exchange(done_, nullptr)(std::move(status));
  }

 private:
  absl::Cord bytes_;
  absl::AnyInvocable<void(absl::Status) &&> done_;

  Mutex mu_;
  SinkPtr<v1::WriteRequest> requests_ ABSL_GUARDED_BY(mu_);
};

}  // namespace

Canceller StartBulkWrite(WorkerInterface& worker, const v1::SessionRef& session,
                         uint64_t receive, absl::Cord bytes,
                         absl::AnyInvocable<void(absl::Status) &&> done) {
  const auto listener =
      std::make_shared<GrantListener>(std::move(bytes), std::move(done));
  const SinkPtr<v1::WriteRequest> requests =
      worker.Write(listener, absl::InfiniteFuture());
  listener->set_requests(requests);
  v1::WriteRequest offer;
  *offer.mutable_destination() = session;
  offer.set_receive(receive);
  requests->Send(std::move(offer));
  return [requests] { requests->Close(absl::CancelledError("cancelled")); };
}

}  // namespace farhand::internal
