#include "client/stream/link_lifecycle.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "base/deadline_scope.h"
#include "client/stream/transaction.h"

namespace farhand::internal {
namespace {

// A worker that takes longer frees the tensors when their lease expires.
void AwaitStreamEnds(Dispatcher& dispatcher, absl::Span<const LinkPtr> links) {
  const absl::Time now = absl::Now();
  const absl::Time deadline =
      std::clamp(DeadlineScope::Current(), now + absl::Milliseconds(100),
                 now + absl::Seconds(2));
  Transaction transaction(dispatcher);
  for (const LinkPtr& link : links) {
    while (!link->stream_ended() && transaction.WaitForChange(deadline)) {
    }
  }
}

}  // namespace

absl::Status OpenLinks(Dispatcher& dispatcher,
                       absl::Span<const WorkerPtr> workers,
                       absl::Time deadline) {
  std::vector<LinkPtr> links;
  {
    Transaction transaction(dispatcher);
    FARHAND_RETURN_IF_ERROR(transaction.links().closed());
    for (const WorkerPtr& worker : workers)
      links.push_back(transaction.OpenLink(worker));
  }
  absl::Status status;
  for (size_t i = 0; i < links.size() && status.ok(); ++i)
    status = Transaction(dispatcher).AwaitWelcome(*links[i], deadline);
  if (!status.ok()) CloseLinks(dispatcher, workers, status);
  return status;
}

void LoseLink(Dispatcher& dispatcher, const LinkPtr& link,
              const absl::Status& error) {
  AwaitedReplies awaited;
  {
    Transaction transaction(dispatcher);
    if (!link->MarkLost(error)) return;
    transaction.links().RemoveSlot(link->slot());
    awaited = std::exchange(link->awaited(), {});
    transaction.SignalChange();
    while (!link->partners().empty()) {
      Link& partner = transaction.links().InSlot(*link->partners().begin());
      link->RemovePartner(partner.slot());
      partner.RemovePartner(link->slot());
      v1::LostPeer lost;
      lost.set_slot(link->slot());
      EncodeError(TransferError(*link, partner, error), lost.mutable_error());
      transaction.Batch(partner).Add(std::move(lost));
    }
  }
  awaited.FailAll(dispatcher.handles(), error);
}

void CloseLinks(Dispatcher& dispatcher, absl::Span<const WorkerPtr> workers,
                const absl::Status& reason) {
  std::vector<LinkPtr> links;
  {
    Transaction transaction(dispatcher);
    for (const WorkerPtr& worker : workers) {
      Link& link = transaction.links().Latest(worker->index);
      link.Retire();
      links.push_back(link.shared_from_this());
    }
  }
  std::vector<LinkPtr> saying_goodbye;
  for (const LinkPtr& link : links) {
    LoseLink(dispatcher, link, reason);
    Transaction transaction(dispatcher);
    if (link->stream_ended() || !link->welcomed()) continue;
    transaction.Batch(*link).AddGoodbye();
    transaction.SendNow(*link);
    saying_goodbye.push_back(link);
  }
  AwaitStreamEnds(dispatcher, saying_goodbye);
  for (const LinkPtr& link : links) link->stream().Close(reason);
}

void CloseAllLinks(Dispatcher& dispatcher) {
  const absl::Status closed =
      absl::FailedPreconditionError("the session is closed");
  dispatcher.handles().Close(closed);
  const std::vector<WorkerPtr> workers =
      Transaction(dispatcher).links().Close(closed);
  CloseLinks(dispatcher, workers, closed);
}

}  // namespace farhand::internal
