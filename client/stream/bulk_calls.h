// Bulk calls are the Read and Write calls that carry a large tensor beside the
// op stream. A bulk call is tried again after each broken connection, and is
// cancelled when a link that it depends on is lost. Call these functions
// outside any Transaction.

#ifndef FARHAND_CLIENT_STREAM_BULK_CALLS_H_
#define FARHAND_CLIENT_STREAM_BULK_CALLS_H_

#include <functional>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/stream/dispatcher.h"
#include "worker_cache/bulk/stripes.h"
#include "worker_cache/transport/retry.h"

namespace farhand::internal {

// Repeats `attempt` until it succeeds, fails for good, or makes no progress for
// a whole lease. Then calls `done`. Does not block.
Canceller StartBulkCall(Dispatcher& dispatcher, std::vector<LinkPtr> links,
                        Attempt attempt, StatusCallback done);

using BulkAttempt =
    std::function<Canceller(const Endpoint&, const Route&, CallDone)>;

// The same for `size` bytes to or from the worker of `link`. It blocks only if
// that worker has yet to welcome the session, and no longer than until
// `deadline`.
Canceller StartBulkCall(Dispatcher& dispatcher, const LinkPtr& link,
                        int64_t size, absl::Time deadline, BulkAttempt attempt,
                        StatusCallback done);

// The same, but blocks until the call is over or the deadline passes. gRPC may
// hold a cancelled call for long after that, so `attempt` must own all that it
// uses.
absl::Status RunBulkCall(Dispatcher& dispatcher, const LinkPtr& link,
                         int64_t size, absl::Time deadline,
                         BulkAttempt attempt);

// The link that holds `handle`, or the reason that the link was lost.
absl::StatusOr<LinkPtr> LinkThatHolds(Dispatcher& dispatcher, int worker,
                                      const TensorHandle& handle);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_BULK_CALLS_H_
