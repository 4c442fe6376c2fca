// Calls beside the op stream, which live and die with their links.

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "client/dispatcher.h"
#include "client/sender.h"

namespace farhand::internal {

Endpoint Dispatcher::EndpointOf(const Link& link) const {
  return {link.worker->calls, link.session.value_or(v1::SessionRef())};
}

Canceller Dispatcher::StartBulkCall(std::vector<LinkPtr> links, Attempt attempt,
                                    StatusCallback done) {
  // The call may end, or a link be lost, before Retry() has returned.
  const auto stop = std::make_shared<Completion>();
  const auto cancel = std::make_shared<Canceller>([stop] { stop->Finish(); });
  RetryPolicy policy = {.queue = queue_,
                        .callbacks = callbacks_,
                        .patience = absl::ZeroDuration()};
  bool alive = true;
  {
    MutexLock lock(mu_);
    for (const LinkPtr& link : links) {
      alive &= link->alive();
      link->outstanding.bulk_calls.insert(cancel);
      policy.patience = std::max(policy.patience, link->terms.lease);
    }
  }
  if (!alive) stop->Finish();
  stop->OnResolved(
      Retry(std::move(attempt), std::move(policy),
            [self = shared_from_this(), links = std::move(links), cancel,
             done = std::move(done)](absl::Status status) mutable {
              {
                MutexLock lock(self->mu_);
                for (const LinkPtr& link : links) {
                  link->outstanding.bulk_calls.erase(cancel);
                  if (!status.ok() && !link->alive()) status = link->status();
                }
              }
              std::move(done)(std::move(status));
            }));
  return *cancel;
}

absl::Status Dispatcher::RunBulkCall(const DeviceInfo& device,
                                     const TensorHandle& handle,
                                     absl::Time deadline, BulkAttempt attempt) {
  LinkPtr link;
  Endpoint worker;
  {
    MutexLock lock(mu_);
    FARHAND_ASSIGN_OR_RETURN(link, LinkOf(device.worker, handle));
    FARHAND_RETURN_IF_ERROR(AwaitWelcome(*link, deadline));
    worker = EndpointOf(*link);
  }
  const auto ended = std::make_shared<Completion>();
  const Canceller cancel = StartBulkCall(
      {link},
      [worker = std::move(worker), attempt = std::move(attempt)](
          CallDone done) { return attempt(worker, std::move(done)); },
      [ended](absl::Status status) { ended->Finish(std::move(status)); });
  absl::Status status = ended->Wait(deadline);
  cancel();
  return status;
}

void Dispatcher::Relay(const LinkPtr& from, v1::SendFailure failure) {
  const uint64_t receive = failure.receive();
  LinkPtr to;
  Attempt attempt;
  {
    Sender sender(*this);
    MutexLock lock(mu_);
    // If either is lost, the other has been told.
    if (!from->partners.contains(failure.peer())) return;
    to = live_by_slot_.at(failure.peer());
    if (!warned_of_relay_ && !from->worker->embedded() &&
        !to->worker->embedded()) {
      to->relay_warning = absl::StrCat(
          from->worker->label(), " cannot reach ", to->worker->name, " at ",
          Escape(to->terms.peer_address),
          ", so their tensors go through this client, which is slower. If that "
          "is not its address for other workers, start it with --advertise. "
          "The cause: ",
          Escape(DecodeError(failure.error()).message()));
    }
    if (failure.has_delivery()) {
      to->batches.Add(std::move(*failure.mutable_delivery()));
      return sender.SendSoon(to);
    }
    attempt = relays_->NewAttempt(EndpointOf(*from), EndpointOf(*to), receive);
  }
  StartBulkCall({from, to}, std::move(attempt),
                [self = shared_from_this(), from, to,
                 receive](const absl::Status& status) {
                  Sender sender(*self);
                  MutexLock lock(self->mu_);
                  // If the receive is over already, that changes nothing.
                  if (!status.ok()) {
                    self->AbortReceive(
                        to, receive, TransferError(*from, *to, status), sender);
                  }
                  self->EndSend(from, receive, sender);
                });
}

}  // namespace farhand::internal
