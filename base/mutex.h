// absl::Mutex, made visible to the checks of thread_rules.h and to
// ThreadSanitizer. All of Farhand locks through these classes.

#ifndef FARHAND_BASE_MUTEX_H_
#define FARHAND_BASE_MUTEX_H_

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "base/sanitizers.h"
#include "base/thread_rules.h"

namespace farhand::internal {

class ABSL_LOCKABLE Mutex {
 public:
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    mu_.lock();
    Entered();
  }
  void Unlock() ABSL_UNLOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    Leaving();
    mu_.unlock();
  }
  void LockShared() ABSL_SHARED_LOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    mu_.lock_shared();
    Entered();
  }
  void UnlockShared() ABSL_UNLOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    Leaving();
    mu_.unlock_shared();
  }

 private:
  friend class CondVar;

  void Entered() {
    AnnotateAcquire(this);
    ++this_thread_state.locks_held;
    ++this_thread_state.locks_taken;
  }
  void Leaving() {
    --this_thread_state.locks_held;
    AnnotateRelease(this);
  }

  absl::Mutex mu_;
};

class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mu) ABSL_EXCLUSIVE_LOCK_FUNCTION(mu) : mu_(mu) {
    mu_.Lock();
  }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() { mu_.Unlock(); }

 private:
  Mutex& mu_;
};

class ABSL_SCOPED_LOCKABLE ReaderMutexLock {
 public:
  explicit ReaderMutexLock(Mutex& mu) ABSL_SHARED_LOCK_FUNCTION(mu) : mu_(mu) {
    mu_.LockShared();
  }
  ReaderMutexLock(const ReaderMutexLock&) = delete;
  ReaderMutexLock& operator=(const ReaderMutexLock&) = delete;
  ~ReaderMutexLock() ABSL_UNLOCK_FUNCTION() { mu_.UnlockShared(); }

 private:
  Mutex& mu_;
};

// The one place where a Farhand thread sleeps on another.
class CondVar {
 public:
  // Releases `mu`, which must be the only lock held, until signalled. Returns
  // false if the deadline passed.
  bool Wait(Mutex& mu, absl::Time deadline = absl::InfiniteFuture())
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu) {
    CheckMayWait(/*locks_released=*/1);
    mu.Leaving();
    const bool timed_out = cv_.WaitWithDeadline(&mu.mu_, deadline);
    mu.Entered();
    return !timed_out;
  }

  // For waits on a user's behalf: the same, but it fails with DeadlineExceeded,
  // also at the end of the thread's DeadlineScope, or with Cancelled if the
  // thread's CancelScope says so.
  absl::Status WaitOrCancel(Mutex& mu, absl::Time deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  void Signal() { cv_.Signal(); }
  void SignalAll() { cv_.SignalAll(); }

 private:
  absl::CondVar cv_;
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_MUTEX_H_
