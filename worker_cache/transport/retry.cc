#include "worker_cache/transport/retry.h"

#include <algorithm>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/strand.h"

namespace farhand::internal {
namespace {

// The state of one Retry(). Everything but Enter() runs on `strand_`.
class Retrier : public std::enable_shared_from_this<Retrier> {
 public:
  Retrier(Attempt attempt, RetryPolicy policy, StatusCallback done)
      : policy_(std::move(policy)),
        strand_(std::make_shared<Strand>(policy_.callbacks)),
        attempt_(std::move(attempt)),
        done_(std::move(done)) {}

  template <typename... Arguments>
  void Enter(void (Retrier::*step)(Arguments...), Arguments... arguments) {
    strand_->Dispatch([self = shared_from_this(), step,
                       ... arguments = std::move(arguments)]() mutable {
      ((*self).*step)(std::move(arguments)...);
    });
  }

  void Try() {
    cancel_step_ = attempt_(
        [self = shared_from_this()](absl::Status status, uint64_t progress) {
          self->Enter(&Retrier::OnEnd, std::move(status), progress);
        });
  }

  void Cancel() {
    cancelled_ = true;
    if (cancel_step_) cancel_step_();
  }

 private:
  static constexpr int kFewestTries = 5;

  void OnEnd(absl::Status status, uint64_t progress) {
    const bool worth_retrying =
        (absl::IsUnavailable(status) || absl::IsAborted(status)) && !cancelled_;
    if (!absl::IsDeadlineExceeded(status) || result_.ok())
      result_ = std::move(status);
    const absl::Time now = absl::Now();
    if (progress > progress_ || failures_ == 0) {
      progress_ = progress;
      failures_ = 0;
      failing_since_ = now;
      backoff_ = {};
    }
    if (!worth_retrying) return Finish();
    if (++failures_ >= kFewestTries &&
        now - failing_since_ >= policy_.patience) {
      result_ = absl::UnavailableError(absl::StrCat(
          "no progress in ", failures_, " tries; last, ", result_.message()));
      return Finish();
    }
    cancel_step_ =
        policy_.queue->RunAt(std::min(now + backoff_.Next(), policy_.deadline),
                             [self = shared_from_this()](bool fired) {
                               self->Enter(&Retrier::OnBackoffOver, fired);
                             });
  }

  void OnBackoffOver(bool fired) {
    if (!fired || cancelled_) {
      result_ = absl::CancelledError(
          absl::StrCat("cancelled after ", result_.message()));
      Finish();
    } else if (absl::Now() >= policy_.deadline) {
      Finish();
    } else {
      Try();
    }
  }

  void Finish() {
    attempt_ = nullptr;
    cancel_step_ = nullptr;
    std::exchange(done_, nullptr)(std::move(result_));
  }

  const RetryPolicy policy_;
  const std::shared_ptr<Strand> strand_;
  Attempt attempt_;
  StatusCallback done_;

  absl::Status result_;
  Backoff backoff_;
  uint64_t progress_ = 0;
  int failures_ = 0;
  absl::Time failing_since_;
  Canceller cancel_step_;
  bool cancelled_ = false;
};

}  // namespace

absl::Duration Backoff::Next() {
  const absl::Duration pause =
      longest_ * absl::Uniform(absl::BitGen(), 0.5, 1.0);
  longest_ = std::min(2 * longest_, absl::Milliseconds(500));
  return pause;
}

Canceller Retry(Attempt attempt, RetryPolicy policy, StatusCallback done) {
  const auto retrier = std::make_shared<Retrier>(
      std::move(attempt), std::move(policy), std::move(done));
  retrier->Enter(&Retrier::Try);
  return [weak = std::weak_ptr(retrier)] {
    if (const auto live = weak.lock()) live->Enter(&Retrier::Cancel);
  };
}

}  // namespace farhand::internal
