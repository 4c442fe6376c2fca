#ifndef FARHAND_WORKER_CACHE_RETRYING_DESCRIBE_H_
#define FARHAND_WORKER_CACHE_RETRYING_DESCRIBE_H_

#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/time/time.h"
#include "base/thread_pool.h"
#include "worker_cache/polled_queue.h"
#include "worker_cache/worker_interface.h"

namespace farhand::internal {

using DescribeAttempt = absl::AnyInvocable<SinkPtr<v1::DescribeRequest>(
    SinkPtr<v1::DescribeResponse>)>;

// Repeats `attempt` with jittered backoff while it ends in Unavailable, then
// runs `done` on `callbacks`. If time runs out between attempts, the error is
// the last attempt's, which says more than "deadline exceeded".
Canceller DescribeWithRetries(DescribeAttempt attempt, absl::Time deadline,
                              std::shared_ptr<PolledQueue> queue,
                              std::shared_ptr<ThreadPool> callbacks,
                              WorkerInterface::DescribeCallback done);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_RETRYING_DESCRIBE_H_
