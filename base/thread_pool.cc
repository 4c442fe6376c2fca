#include "base/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <utility>

#include "base/linger.h"

namespace farhand::internal {

int AvailableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) {
    return CPU_SETSIZE;  // It fails when there are more than the set can hold.
  }
  return CPU_COUNT(&cores);
}

std::thread StartThread(const std::string& name, Closure body) {
  return std::thread([name, body = std::move(body)]() mutable {
    pthread_setname_np(pthread_self(), name.c_str());
    std::move(body)();
  });
}

ThreadPool::ThreadPool(const std::string& name, int threads, WhenIdle when_idle)
    : size_(threads), when_idle_(when_idle), live_threads_(threads) {
  threads_.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    threads_.push_back(StartThread(name, [this] { Work(); }));
  }
}

void ThreadPool::Schedule(Closure closure) {
  CheckNoLockHeld("scheduling a closure");
  {
    MutexLock lock(mu_);
    if (live_threads_ > 0) {
      queue_.push_back(std::move(closure));
      has_work_ = true;
      if (queue_.size() > lingering_) work_available_.Signal();
      return;
    }
  }
  std::move(closure)();
}

void ThreadPool::Shutdown() {
  if (threads_.empty()) return;
  CheckMayWait();
  {
    MutexLock lock(mu_);
    stopping_ = true;
    work_available_.SignalAll();
  }
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void ThreadPool::Work() {
  while (Closure closure = Take()) {
    std::exchange(closure, nullptr)();
    if (when_idle_ == WhenIdle::kLinger && !has_work_) {
      ++lingering_;
      Linger([this] { return has_work_.load(); });
      --lingering_;
    }
  }
}

Closure ThreadPool::Take() {
  MutexLock lock(mu_);
  while (queue_.empty() && !stopping_) work_available_.Wait(mu_);
  if (queue_.empty()) {
    --live_threads_;
    return nullptr;
  }
  Closure closure = std::move(queue_.front());
  queue_.pop_front();
  has_work_ = !queue_.empty();
  return closure;
}

}  // namespace farhand::internal
