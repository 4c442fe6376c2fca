#ifndef FARHAND_BASE_STRAND_H_
#define FARHAND_BASE_STRAND_H_

#include <deque>
#include <memory>

#include "base/mutex.h"
#include "base/thread_pool.h"

namespace farhand::internal {

// Runs closures one at a time, in the order given, on borrowed threads and with
// no lock held. State that only one strand's closures touch needs no mutex.
// After each closure it goes to the back of the pool's queue, so strands that
// share a pool take turns.
//
// Thread-safe, and a closure may add more. Own it through a shared_ptr.
class Strand : public std::enable_shared_from_this<Strand> {
 public:
  // The pool's owner must shut it down before letting go of it.
  explicit Strand(std::shared_ptr<ThreadPool> pool) : pool_(std::move(pool)) {}

  // Runs `closure` on this thread if the strand is idle, which saves a wake-up.
  void Dispatch(Closure closure) ABSL_LOCKS_EXCLUDED(mu_);

  // Runs `closure` on the pool.
  void Post(Closure closure) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  // Queues `closure`. Returns true if the strand was idle; the caller must then
  // see to it that RunNext() is called.
  bool Enqueue(Closure closure) ABSL_LOCKS_EXCLUDED(mu_);
  void RunNext() ABSL_LOCKS_EXCLUDED(mu_);
  void RunNextOnPool() ABSL_LOCKS_EXCLUDED(mu_);

  const std::shared_ptr<ThreadPool> pool_;

  Mutex mu_;
  std::deque<Closure> queue_ ABSL_GUARDED_BY(mu_);
  bool busy_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_STRAND_H_
