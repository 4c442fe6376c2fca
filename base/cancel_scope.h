#ifndef FARHAND_BASE_CANCEL_SCOPE_H_
#define FARHAND_BASE_CANCEL_SCOPE_H_

#include <functional>

#include "absl/time/time.h"

namespace farhand {

namespace internal {
class CondVar;

// Tells a language binding when a call on this thread is about to wait.
class WaitListener {
 public:
  // A lock is held, so it must not block.
  virtual void BeforeWait() = 0;

 protected:
  ~WaitListener() = default;
};
}  // namespace internal

// While it lives, each Farhand call that waits on this thread asks `cancelled`
// every 20 ms, and fails with Cancelled once that returns true. As after a
// timeout, a tensor that was waited for is still usable.
//
//   farhand::CancelScope scope([&] { return stop_token.stop_requested(); });
//
// Scopes nest, and only the innermost is asked, unless it is null.
class CancelScope {
 public:
  explicit CancelScope(std::function<bool()> cancelled);
  // Internal.
  CancelScope(std::function<bool()> cancelled,
              internal::WaitListener* listener);
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;
  ~CancelScope();

 private:
  friend class internal::CondVar;

  // The innermost of this thread, or null if it has none or that is a shield.
  static CancelScope* Active();

  const std::function<bool()> cancelled_;
  internal::WaitListener* const listener_;
  CancelScope* const outer_;
  absl::Time next_check_ = absl::InfinitePast();
};

}  // namespace farhand

#endif  // FARHAND_BASE_CANCEL_SCOPE_H_
