#include "client/stream/bulk_calls.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "client/stream/transaction.h"

namespace farhand::internal {

Canceller StartBulkCall(Dispatcher& dispatcher, std::vector<LinkPtr> links,
                        Attempt attempt, StatusCallback done) {
  // The links need a canceller before Retry() has returned its own, since the
  // call may end, or a link be lost, in between. A future bridges that gap.
  const auto stop = std::make_shared<Completion>();
  const auto cancel = std::make_shared<Canceller>([stop] { stop->Finish(); });
  RetryPolicy policy = {.queue = dispatcher.queue(),
                        .callbacks = dispatcher.callbacks(),
                        .patience = absl::ZeroDuration()};
  bool all_alive = true;
  {
    const Transaction transaction(dispatcher);
    for (const LinkPtr& link : links) {
      all_alive &= link->alive();
      link->awaited().AddBulkCall(cancel);
      policy.patience = std::max(policy.patience, link->terms().lease);
    }
  }
  if (!all_alive) stop->Finish();
  stop->OnResolved(Retry(
      std::move(attempt), std::move(policy),
      [dispatcher = dispatcher.shared_from_this(), links = std::move(links),
       cancel, done = std::move(done)](absl::Status status) mutable {
        {
          const Transaction transaction(*dispatcher);
          for (const LinkPtr& link : links) {
            link->awaited().RemoveBulkCall(cancel);
            if (!status.ok() && !link->alive()) status = link->status();
          }
        }
        std::move(done)(std::move(status));
      }));
  return *cancel;
}

Canceller StartBulkCall(Dispatcher& dispatcher, const LinkPtr& link,
                        int64_t size, absl::Time deadline, BulkAttempt attempt,
                        StatusCallback done) {
  absl::Status welcomed;
  Endpoint worker;
  {
    Transaction transaction(dispatcher);
    welcomed = transaction.AwaitWelcome(*link, deadline);
    worker = link->endpoint();
  }
  if (!welcomed.ok()) {
    std::move(done)(std::move(welcomed));
    return [] {};
  }
  return StartBulkCall(
      dispatcher, {link},
      [worker, route = Route::For(size, worker.gauge),
       attempt = std::move(attempt)](CallDone ended) mutable {
        Canceller cancel = attempt(worker, route, std::move(ended));
        route.first_attempt = false;
        return cancel;
      },
      std::move(done));
}

absl::Status RunBulkCall(Dispatcher& dispatcher, const LinkPtr& link,
                         int64_t size, absl::Time deadline,
                         BulkAttempt attempt) {
  const auto ended = std::make_shared<Completion>();
  const Canceller cancel = StartBulkCall(
      dispatcher, link, size, deadline, std::move(attempt),
      [ended](absl::Status status) { ended->Finish(std::move(status)); });
  absl::Status status = ended->Wait(deadline);
  cancel();
  return status;
}

absl::StatusOr<LinkPtr> LinkThatHolds(Dispatcher& dispatcher, int worker,
                                      const TensorHandle& handle) {
  Transaction transaction(dispatcher);
  FARHAND_ASSIGN_OR_RETURN(Link* const link,
                           transaction.LinkOf(worker, handle));
  return link->shared_from_this();
}

}  // namespace farhand::internal
