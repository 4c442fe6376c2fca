#include "worker_cache/retrying_describe.h"

#include <algorithm>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/strand.h"

namespace farhand::internal {
namespace {

// Everything but Post() runs on the strand.
class Retrier : public std::enable_shared_from_this<Retrier> {
 public:
  Retrier(DescribeAttempt attempt, absl::Time deadline,
          std::shared_ptr<PolledQueue> queue,
          std::shared_ptr<ThreadPool> callbacks,
          WorkerInterface::DescribeCallback done)
      : strand_(std::make_shared<Strand>(std::move(callbacks))),
        queue_(std::move(queue)),
        deadline_(deadline),
        attempt_(std::move(attempt)),
        done_(std::move(done)) {}

  template <typename... Arguments>
  void Post(void (Retrier::*step)(Arguments...), Arguments... arguments) {
    strand_->Post([self = shared_from_this(), step,
                   ... arguments = std::move(arguments)]() mutable {
      ((*self).*step)(std::move(arguments)...);
    });
  }

  void Try() {
    const SinkPtr<v1::DescribeRequest> call =
        attempt_(MakeSink<v1::DescribeResponse>(
            [self = shared_from_this()](v1::DescribeResponse response) {
              self->Post(&Retrier::OnResponse, std::move(response));
            },
            [self = shared_from_this()](absl::Status status) {
              self->Post(&Retrier::OnEnd, std::move(status));
            }));
    call->Send({});
    cancel_step_ = [call] { call->Close(Cancelled()); };
  }

  void Cancel() {
    cancelled_ = true;
    cancel_step_();
  }

 private:
  static absl::Status Cancelled() { return absl::CancelledError("cancelled"); }

  void OnResponse(v1::DescribeResponse response) {
    result_ = std::move(response);
  }

  void OnEnd(absl::Status status) {
    const bool adds_nothing = absl::IsDeadlineExceeded(status) &&
                              absl::IsUnavailable(result_.status());
    const bool worth_retrying = absl::IsUnavailable(status) && !cancelled_;
    if (!status.ok() && !adds_nothing) result_ = std::move(status);
    if (!worth_retrying) return Finish();

    const absl::Time retry =
        absl::Now() + backoff_ * absl::Uniform(absl::BitGen(), 0.5, 1.0);
    backoff_ = std::min(2 * backoff_, absl::Milliseconds(500));
    cancel_step_ = queue_->RunAt(std::min(retry, deadline_),
                                 [self = shared_from_this()](bool fired) {
                                   self->Post(&Retrier::OnBackoffOver, fired);
                                 });
  }

  void OnBackoffOver(bool fired) {
    if (!fired || cancelled_) {
      result_ = absl::CancelledError(
          absl::StrCat("cancelled after ", result_.status().message()));
      Finish();
    } else if (absl::Now() >= deadline_) {
      Finish();
    } else {
      Try();
    }
  }

  void Finish() { std::exchange(done_, nullptr)(std::move(result_)); }

  const std::shared_ptr<Strand> strand_;
  const std::shared_ptr<PolledQueue> queue_;
  const absl::Time deadline_;
  DescribeAttempt attempt_;
  WorkerInterface::DescribeCallback done_;

  absl::StatusOr<v1::DescribeResponse> result_ =
      absl::InternalError("Describe gave no response");
  absl::Duration backoff_ = absl::Milliseconds(20);
  Canceller cancel_step_;
  bool cancelled_ = false;
};

}  // namespace

Canceller DescribeWithRetries(DescribeAttempt attempt, absl::Time deadline,
                              std::shared_ptr<PolledQueue> queue,
                              std::shared_ptr<ThreadPool> callbacks,
                              WorkerInterface::DescribeCallback done) {
  const auto retrier =
      std::make_shared<Retrier>(std::move(attempt), deadline, std::move(queue),
                                std::move(callbacks), std::move(done));
  retrier->Post(&Retrier::Try);
  return [weak = std::weak_ptr(retrier)] {
    if (const auto live = weak.lock()) live->Post(&Retrier::Cancel);
  };
}

}  // namespace farhand::internal
