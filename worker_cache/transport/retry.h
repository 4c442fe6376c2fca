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

// Pauses that double, with jitter, up to half a second.
class Backoff {
 public:
  absl::Duration Next();

 private:
  absl::Duration longest_ = absl::Milliseconds(10);
};

struct RetryPolicy {
  std::shared_ptr<PolledQueue> queue;
  std::shared_ptr<ThreadPool> callbacks;
  // No attempt starts after this.
  absl::Time deadline = absl::InfiniteFuture();
  // Nor once several in a row, over this long, have made no progress.
  absl::Duration patience = absl::InfiniteDuration();
};

using Attempt = absl::AnyInvocable<Canceller(CallDone)>;

// Repeats `attempt` while it ends in Unavailable or Aborted, lets go of it, and
// calls `done`. If time runs out, the error is the last attempt's, which says
// more than "deadline exceeded". Does not block.
Canceller Retry(Attempt attempt, RetryPolicy policy, StatusCallback done);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_TRANSPORT_RETRY_H_
