#ifndef FARHAND_BASE_THREAD_POOL_H_
#define FARHAND_BASE_THREAD_POOL_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/time/time.h"
#include "base/mutex.h"

namespace farhand::internal {

using Closure = absl::AnyInvocable<void() &&>;

// Starts a thread that debuggers show as `name`, of at most 15 characters.
std::thread StartThread(const std::string& name, Closure body);

// Threads that take closures first come, first served. Thread-safe.
class ThreadPool {
 public:
  enum class Load : uint8_t {
    // Closures that end soon. The number of threads is fixed.
    kCallbacks,
    // Closures that may run for any length of time. When they occupy every
    // thread and another has waited a few milliseconds, it gets a spare thread,
    // and the operating system shares the cores among them all. An idle thread
    // lingers before it sleeps; see Linger().
    kKernels,
  };

  // Work that any number of threads can do together, a piece at a time.
  class SharedWork {
   public:
    virtual ~SharedWork() = default;
    // Returns false if no piece was left.
    virtual bool DoPiece() = 0;
  };

  ThreadPool(std::string name, int threads, Load load = Load::kCallbacks);
  ~ThreadPool() { Shutdown(); }

  int size() const { return size_; }

  // After Shutdown() has returned, `closure` runs on the calling thread, so
  // that no work is ever lost. Call with no lock held.
  void Schedule(Closure closure) ABSL_LOCKS_EXCLUDED(mu_);

  // Does the pieces of `work` on this thread until none is left, and wakes up
  // to `helpers` idle threads to join in. After each piece a helper gives way
  // to queued closures, and takes turns with other shared work. Helpers may
  // still be at their last pieces when this returns.
  void WorkTogether(const std::shared_ptr<SharedWork>& work, int64_t helpers)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Finishes the queued work, and all that it schedules, then joins. Call from
  // one thread, outside the pool.
  void Shutdown() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  struct Spare {
    std::thread thread;
    std::atomic<bool> finished = false;
  };

  // A thread's life, which for a spare thread ends at `retirement`.
  void Work(absl::Time retirement) ABSL_LOCKS_EXCLUDED(mu_);
  // Waits for the next thing to do. Null if the thread should exit.
  Closure Take(absl::Time retirement) ABSL_LOCKS_EXCLUDED(mu_);
  void Help(const std::shared_ptr<SharedWork>& work) ABSL_LOCKS_EXCLUDED(mu_);
  void StopSharing(const std::shared_ptr<SharedWork>& work)
      ABSL_LOCKS_EXCLUDED(mu_);

  // The life of the thread that starts and joins the spare ones.
  void Supervise() ABSL_LOCKS_EXCLUDED(mu_);
  // Blocks until the queue has stood still, and then counts one more live
  // thread. False if the pool is stopping.
  bool AwaitStandstill() ABSL_LOCKS_EXCLUDED(mu_);

  const std::string name_;
  const int size_;
  const Load load_;
  std::vector<std::thread> threads_;

  // Copies of the two queues' sizes, for threads that do not hold the lock.
  std::atomic<size_t> num_queued_ = 0;
  std::atomic<size_t> num_shared_ = 0;
  std::atomic<int> busy_threads_ = 0;
  // Threads that will look at the queues without being woken.
  std::atomic<size_t> lingering_ = 0;

  Mutex mu_;
  CondVar work_available_;
  CondVar supervisor_needed_;
  std::deque<Closure> queue_ ABSL_GUARDED_BY(mu_);
  std::deque<std::shared_ptr<SharedWork>> shared_ ABSL_GUARDED_BY(mu_);
  uint64_t closures_taken_ ABSL_GUARDED_BY(mu_) = 0;
  int live_threads_ ABSL_GUARDED_BY(mu_);
  bool supervisor_sleeps_ ABSL_GUARDED_BY(mu_) = false;
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_THREAD_POOL_H_
