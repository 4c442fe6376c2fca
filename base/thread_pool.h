#ifndef FARHAND_BASE_THREAD_POOL_H_
#define FARHAND_BASE_THREAD_POOL_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "base/mutex.h"

namespace farhand::internal {

using Closure = absl::AnyInvocable<void() &&>;

// The cores that this process may run on.
int AvailableCores();

// Starts a thread that debuggers show as `name`, of at most 15 characters.
std::thread StartThread(const std::string& name, Closure body);

// A fixed set of threads that take closures first come, first served.
// Thread-safe.
class ThreadPool {
 public:
  // What a thread does when the work runs out; see Linger().
  enum class WhenIdle : uint8_t { kSleep, kLinger };

  ThreadPool(const std::string& name, int threads,
             WhenIdle when_idle = WhenIdle::kSleep);
  ~ThreadPool() { Shutdown(); }

  int size() const { return size_; }

  // After Shutdown() has returned, `closure` runs on the calling thread, so
  // that no work is ever lost. Call with no lock held.
  void Schedule(Closure closure) ABSL_LOCKS_EXCLUDED(mu_);

  // Finishes the queued work, and all that it schedules, then joins. Call from
  // one thread, outside the pool.
  void Shutdown() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Work() ABSL_LOCKS_EXCLUDED(mu_);
  // Waits for the next. Null once the pool is stopping and there is none.
  Closure Take() ABSL_LOCKS_EXCLUDED(mu_);

  const int size_;
  const WhenIdle when_idle_;
  std::vector<std::thread> threads_;
  std::atomic<bool> has_work_ = false;  // Written under the lock.
  // Threads that will look at the queue without being woken.
  std::atomic<size_t> lingering_ = 0;

  Mutex mu_;
  CondVar work_available_;
  std::deque<Closure> queue_ ABSL_GUARDED_BY(mu_);
  int live_threads_ ABSL_GUARDED_BY(mu_);
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_THREAD_POOL_H_
