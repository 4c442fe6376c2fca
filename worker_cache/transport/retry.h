// Trying an idempotent call again.

#ifndef FARHAND_WORKER_CACHE_TRANSPORT_RETRY_H_
#define FARHAND_WORKER_CACHE_TRANSPORT_RETRY_H_

#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/thread_pool.h"
#include "worker_cache/calls/worker_interface.h"
#include "worker_cache/grpc/polled_queue.h"

namespace farhand::internal {

// Gives the pauses between attempts. They double, with jitter, up to half a
// second.
class Backoff {
 public:
  absl::Duration Next();

 private:
  absl::Duration longest_ = absl::Milliseconds(10);
};

struct RetryPolicy {
  std::shared_ptr<PolledQueue> queue;
  std::shared_ptr<ThreadPool> callbacks;
  // No retry starts after this time.
  absl::Time deadline = absl::InfiniteFuture();
  // Retrying also stops once several attempts in a row have made no progress
  // (see CallDone), and have been failing for at least this long.
  absl::Duration patience = absl::InfiniteDuration();
};

// Starts one attempt, which reports its end through the CallDone.
using Attempt = absl::AnyInvocable<Canceller(CallDone)>;

// Repeats `attempt` while it ends in Unavailable or Aborted. Then destroys
// `attempt`, and calls `done`. If time runs out, the error is that of the last
// attempt, which says more than "deadline exceeded". Does not block.
Canceller Retry(Attempt attempt, RetryPolicy policy, StatusCallback done);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_TRANSPORT_RETRY_H_
