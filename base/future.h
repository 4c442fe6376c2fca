#ifndef FARHAND_BASE_FUTURE_H_
#define FARHAND_BASE_FUTURE_H_

#include <atomic>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/linger.h"
#include "base/mutex.h"

namespace farhand::internal {

// A result that is pending, then a value or an error for good. Thread-safe.
//
// It is embedded or shared as its owner sees fit, and whoever calls a method
// keeps it alive for that call.
template <typename T>
class Future {
 public:
  using Continuation = absl::AnyInvocable<void() &&>;

  // Wakes the waiters, then runs the continuations on this thread. Only the
  // first call has any effect; returns whether this was it.
  bool Resolve(absl::StatusOr<T> result) ABSL_LOCKS_EXCLUDED(mu_) {
    std::unique_ptr<Listeners> listeners;
    {
      MutexLock lock(mu_);
      if (resolved()) return false;
      result_ = std::move(result);
      resolved_.store(true, std::memory_order_release);
      if (listeners_ == nullptr) return true;
      listeners = std::move(listeners_);
      if (listeners->wakeup != nullptr) listeners->wakeup->SignalAll();
    }
    CheckNoLockHeld("running continuations");
    for (Continuation& continuation : listeners->continuations) {
      std::move(continuation)();
    }
    return true;
  }

  bool resolved() const { return resolved_.load(std::memory_order_acquire); }
  bool failed() const { return resolved() && !result().ok(); }

  // Requires resolved().
  const absl::StatusOr<T>& result() const { return result_; }

  // Runs `continuation` once resolved; at once if that has happened. It runs on
  // the resolver's stack, so it should queue long work, and above all anything
  // that would resolve the next future of a chain.
  void OnResolved(Continuation continuation) ABSL_LOCKS_EXCLUDED(mu_) {
    if (!resolved()) {
      MutexLock lock(mu_);
      if (!resolved()) {
        listeners().continuations.push_back(std::move(continuation));
        return;
      }
    }
    CheckNoLockHeld("running continuations");
    std::move(continuation)();
  }

  // Blocks until resolved and returns the result's status. DeadlineExceeded, or
  // Cancelled by the thread's CancelScope, leaves the future as it was. Call
  // with no lock held.
  absl::Status Wait(absl::Time deadline = absl::InfiniteFuture())
      ABSL_LOCKS_EXCLUDED(mu_) {
    CheckMayWait();
    if (Linger([this] { return resolved(); })) return result().status();
    MutexLock lock(mu_);
    const absl::Status slept = resolved() ? absl::OkStatus() : Sleep(deadline);
    return resolved() ? result().status() : slept;
  }

  // How many threads are asleep in Wait().
  int waiters() const ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    return waiters_;
  }

 private:
  // Apart, since most futures are resolved before anyone listens.
  struct Listeners {
    std::vector<Continuation> continuations;
    std::shared_ptr<CondVar> wakeup;
  };

  Listeners& listeners() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    if (listeners_ == nullptr) listeners_ = std::make_unique<Listeners>();
    return *listeners_;
  }

  absl::Status Sleep(absl::Time deadline) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    if (listeners().wakeup == nullptr)
      listeners().wakeup = std::make_shared<CondVar>();
    const std::shared_ptr<CondVar> wakeup = listeners().wakeup;
    ++waiters_;
    absl::Status status;
    while (!resolved() && status.ok())
      status = wakeup->WaitOrCancel(mu_, deadline);
    --waiters_;
    return status;
  }

  mutable Mutex mu_;
  std::unique_ptr<Listeners> listeners_ ABSL_GUARDED_BY(mu_);
  int waiters_ ABSL_GUARDED_BY(mu_) = 0;
  // `result_` is written once, under `mu_`, and published by `resolved_`.
  std::atomic<bool> resolved_ = false;
  absl::StatusOr<T> result_;
};

// A future that tells only whether something succeeded.
class Completion : public Future<std::monostate> {
 public:
  bool Finish(absl::Status status = absl::OkStatus()) {
    if (status.ok()) return Resolve(std::monostate());
    return Resolve(std::move(status));
  }
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_FUTURE_H_
