#include "base/mutex.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/cancel_scope.h"
#include "base/deadline_scope.h"

namespace farhand::internal {

absl::Status CondVar::WaitOrCancel(Mutex& mu, absl::Time deadline) {
  constexpr absl::Duration kInterval = absl::Milliseconds(20);
  deadline = std::min(deadline, DeadlineScope::Current());
  CancelScope* const scope = CancelScope::Active();
  absl::Time check = absl::InfiniteFuture();
  if (scope != nullptr) {
    if (scope->listener_ != nullptr) scope->listener_->BeforeWait();
    // Kept in the scope, so that frequent signals cannot put it off.
    if (scope->next_check_ == absl::InfinitePast())
      scope->next_check_ = absl::Now() + kInterval;
    check = scope->next_check_;
  }
  if (Wait(mu, std::min(deadline, check))) return absl::OkStatus();
  if (scope == nullptr || deadline <= check)
    return absl::DeadlineExceededError("deadline exceeded");

  mu.Unlock();
  const DeadlineScope unlimited = DeadlineScope::Suspended();
  const bool cancelled = scope->cancelled_();
  mu.Lock();
  if (cancelled) return absl::CancelledError("the wait was cancelled");
  scope->next_check_ = absl::InfinitePast();
  return absl::OkStatus();
}

}  // namespace farhand::internal
