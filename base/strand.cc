#include "base/strand.h"

#include <utility>

namespace farhand::internal {

void Strand::Dispatch(Closure closure) {
  CheckNoLockHeld("entering a strand");
  // The closure may drop every other reference to this strand.
  if (Enqueue(std::move(closure))) shared_from_this()->RunNext();
}

void Strand::Post(Closure closure) {
  if (Enqueue(std::move(closure))) RunNextOnPool();
}

bool Strand::Enqueue(Closure closure) {
  MutexLock lock(mu_);
  queue_.push_back(std::move(closure));
  return !std::exchange(busy_, true);
}

void Strand::RunNext() {
  {
    Closure closure;
    {
      MutexLock lock(mu_);
      closure = std::move(queue_.front());
      queue_.pop_front();
    }
    std::move(closure)();
  }
  {
    MutexLock lock(mu_);
    busy_ = !queue_.empty();
    if (!busy_) return;
  }
  RunNextOnPool();
}

void Strand::RunNextOnPool() {
  pool_->Schedule([self = shared_from_this()] { self->RunNext(); });
}

}  // namespace farhand::internal
