#include "client/stream/reply_handler.h"

#include <string>

#include "base/errors.h"
#include "client/stream/link_lifecycle.h"
#include "client/stream/relay.h"
#include "client/stream/transfer_entries.h"

namespace farhand::internal {

void ReplyHandler::Send(v1::RunResponse reply) {
  // Outcomes come before answers. A caller that learns of a failure from an
  // answer may try again at once, and must not find the failed mirror usable.
  for (const v1::Outcome& outcome : reply.outcomes()) ResolveHandle(outcome);

  // The worker rejects an entry only if the two ends disagree on the protocol.
  absl::Status broken = reply.rejections().empty()
                            ? absl::OkStatus()
                            : DecodeError(reply.rejections(0));
  absl::InlinedVector<std::pair<AnswerPtr, v1::Answer*>, 1> answers;
  std::string warning;
  {
    Transaction transaction(*dispatcher_);
    if (!link_->alive()) return;
    if (reply.has_welcome() && !link_->welcomed())
      broken.Update(AcceptWelcome(transaction, reply.welcome()));
    link_->NoteProgress(reply);
    for (const v1::Outcome& outcome : reply.outcomes()) {
      const HandleId id = HandleId::FromWord(outcome.handle());
      link_->awaited().RemoveOutcome(id);
      if (link_->partners().contains(outcome.source()))
        EndSend(transaction, transaction.links().InSlot(outcome.source()),
                id.op());
    }
    for (v1::Answer& answer : *reply.mutable_answers()) {
      if (AnswerPtr future = link_->awaited().Complete(answer))
        answers.emplace_back(std::move(future), &answer);
    }
    warning = link_->TakeDeferredWarning();
    transaction.SendNow(*link_);
    transaction.SignalChange();
  }
  if (!warning.empty()) dispatcher_->relays().WarnOnce(warning);
  // Relays come before answers too. RemoveWorker() takes the answer to its
  // STATS entry to mean that the worker's sends are over.
  for (v1::SendFailure& failure : *reply.mutable_send_failures())
    dispatcher_->relays().Relay(*dispatcher_, link_, std::move(failure));
  for (const auto& [future, answer] : answers) {
    answer->has_error() ? future->Resolve(DecodeError(answer->error()))
                        : future->Resolve(std::move(*answer));
  }
  if (!broken.ok()) {
    LoseLink(*dispatcher_, link_, WithContext(link_->worker().label(), broken));
    link_->stream().Close(broken);
  }
}

void ReplyHandler::Close(absl::Status status) {
  LoseLink(*dispatcher_, link_, status);
  Transaction transaction(*dispatcher_);
  link_->MarkStreamEnded();
  transaction.SignalChange();
}

void ReplyHandler::ResolveHandle(const v1::Outcome& outcome) const {
  const HandleId id = HandleId::FromWord(outcome.handle());
  const absl::StatusOr<HandlePtr> handle = dispatcher_->handles().Get(id);
  if (!handle.ok() || !link_->Holds(**handle)) return;
  outcome.has_error() ? (*handle)->Fail(DecodeError(outcome.error()))
                      : (*handle)->SetRemoteAddress(link_->AddressOf(id));
}

absl::Status ReplyHandler::AcceptWelcome(Transaction& transaction,
                                         const v1::Welcome& welcome) const {
  FARHAND_RETURN_IF_ERROR(link_->AcceptWelcome(welcome));
  // A profile that ended before the welcome could not tell this worker so.
  if (link_->asked_for_profile() && !dispatcher_->log().on() &&
      link_->terms().version >= kVersionWithProfiles)
    transaction.Batch(*link_).Append(v1::PROFILE, {0, v1::PROFILE_DISCARD});
  // Partners that were introduced earlier have been waiting for its session.
  for (const uint32_t slot : link_->partners()) {
    Link& partner = transaction.links().InSlot(slot);
    transaction.Batch(partner).Add(partner.Introduce(*link_));
  }
  return absl::OkStatus();
}

}  // namespace farhand::internal
