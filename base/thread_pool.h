#ifndef FARHAND_BASE_THREAD_POOL_H_
#define FARHAND_BASE_THREAD_POOL_H_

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
  ThreadPool(const std::string& name, int threads);
  ~ThreadPool() { Shutdown(); }

  // After Shutdown() has returned, `closure` runs on the calling thread, so
  // that no work is ever lost. Call with no lock held.
  void Schedule(Closure closure) ABSL_LOCKS_EXCLUDED(mu_);

  // Finishes the queued work, and all that it schedules, then joins. Call from
  // one thread, outside the pool.
  void Shutdown() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Work() ABSL_LOCKS_EXCLUDED(mu_);

  std::vector<std::thread> threads_;

  Mutex mu_;
  CondVar work_available_;
  std::deque<Closure> queue_ ABSL_GUARDED_BY(mu_);
  int live_threads_ ABSL_GUARDED_BY(mu_);
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_THREAD_POOL_H_
