#include "base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <exception>
#include <list>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "base/linger.h"

namespace farhand::internal {
namespace {

// How long a closure waits behind busy threads before it gets a spare one.
constexpr absl::Duration kStandstill = absl::Milliseconds(5);
// A spare thread then serves others too, so that they need not each wait.
constexpr absl::Duration kSpareLifetime = absl::Milliseconds(200);

}  // namespace

std::thread StartThread(const std::string& name, Closure body) {
  return std::thread([name, body = std::move(body)]() mutable {
    pthread_setname_np(pthread_self(), name.c_str());
    std::move(body)();
  });
}

ThreadPool::ThreadPool(std::string name, int threads, Load load)
    : name_(std::move(name)),
      size_(threads),
      load_(load),
      live_threads_(threads) {
  // Starting a thread throws if the system refuses it.
  absl::Cleanup join_the_started = [this] { Shutdown(); };
  threads_.reserve(threads + 1);
  for (int i = 0; i < threads; ++i)
    threads_.push_back(
        StartThread(name_, [this] { Work(absl::InfiniteFuture()); }));
  if (load == Load::kKernels)
    threads_.push_back(StartThread(name_, [this] { Supervise(); }));
  std::move(join_the_started).Cancel();
}

void ThreadPool::Schedule(Closure closure) {
  CheckNoLockHeld("scheduling a closure");
  {
    MutexLock lock(mu_);
    if (live_threads_ > 0) {
      queue_.push_back(std::move(closure));
      num_queued_ = queue_.size();
      if (queue_.size() > lingering_) work_available_.Signal();
      if (std::exchange(supervisor_sleeps_, false)) supervisor_needed_.Signal();
      return;
    }
  }
  std::move(closure)();
}

void ThreadPool::WorkTogether(const std::shared_ptr<SharedWork>& work,
                              int64_t helpers) {
  {
    MutexLock lock(mu_);
    shared_.push_back(work);
    num_shared_ = shared_.size();
    for (auto woken = static_cast<int64_t>(lingering_); woken < helpers;
         ++woken)
      work_available_.Signal();
  }
  while (work->DoPiece()) {
  }
  StopSharing(work);
}

void ThreadPool::Shutdown() {
  if (threads_.empty()) return;
  CheckMayWait();
  {
    MutexLock lock(mu_);
    stopping_ = true;
    work_available_.SignalAll();
    supervisor_needed_.Signal();
  }
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void ThreadPool::Work(absl::Time retirement) {
  const auto has_work = [this] { return num_queued_ + num_shared_ > 0; };
  while (Closure closure = Take(retirement)) {
    std::exchange(closure, nullptr)();
    --busy_threads_;
    if (load_ == Load::kKernels && !has_work()) {
      ++lingering_;
      Linger(has_work);
      --lingering_;
    }
  }
}

Closure ThreadPool::Take(absl::Time retirement) {
  MutexLock lock(mu_);
  while (retirement == absl::InfiniteFuture() || absl::Now() < retirement) {
    if (!queue_.empty()) {
      Closure closure = std::move(queue_.front());
      queue_.pop_front();
      num_queued_ = queue_.size();
      ++closures_taken_;
      ++busy_threads_;
      return closure;
    }
    if (!shared_.empty() && busy_threads_ < size_) {
      std::ranges::rotate(shared_, shared_.begin() + 1);
      ++busy_threads_;
      return [this, work = shared_.back()] { Help(work); };
    }
    if (stopping_) break;
    work_available_.Wait(mu_, retirement);
  }
  --live_threads_;
  work_available_.Signal();  // This thread may have had another's wake-up.
  return nullptr;
}

void ThreadPool::Help(const std::shared_ptr<SharedWork>& work) {
  while (work->DoPiece()) {
    if (num_queued_ > 0 || num_shared_ > 1 || busy_threads_ > size_) return;
  }
  StopSharing(work);
}

void ThreadPool::StopSharing(const std::shared_ptr<SharedWork>& work) {
  MutexLock lock(mu_);
  std::erase(shared_, work);
  num_shared_ = shared_.size();
}

void ThreadPool::Supervise() {
  std::list<Spare> spares;
  while (AwaitStandstill()) {
    spares.remove_if([](Spare& spare) {
      if (!spare.finished) return false;
      spare.thread.join();
      return true;
    });
    try {
      std::list<Spare> added(1);
      Spare& spare = added.front();
      spare.thread = StartThread(name_, [this, &spare] {
        Work(absl::Now() + kSpareLifetime);
        spare.finished = true;
      });
      spares.splice(spares.end(), added);
    } catch (const std::exception&) {  // The next standstill tries again.
      MutexLock lock(mu_);
      --live_threads_;
    }
  }
  for (Spare& spare : spares) spare.thread.join();
}

bool ThreadPool::AwaitStandstill() {
  MutexLock lock(mu_);
  // While closures keep coming it only looks in now and then, so that
  // Schedule() need not wake it for each.
  while (!stopping_) {
    const uint64_t taken = closures_taken_;
    const bool one_was_waiting = !queue_.empty();
    if (supervisor_needed_.Wait(mu_, absl::Now() + kStandstill) ||
        closures_taken_ != taken)
      continue;
    if (one_was_waiting && busy_threads_ >= live_threads_) {
      ++live_threads_;
      return true;
    }
    supervisor_sleeps_ = queue_.empty();
    while (supervisor_sleeps_ && !stopping_) supervisor_needed_.Wait(mu_);
  }
  return false;
}

}  // namespace farhand::internal
