#include "client/stream/transaction.h"

#include <utility>

#include "base/errors.h"
#include "client/stream/reply_handler.h"

namespace farhand::internal {

Transaction::Transaction(Dispatcher& dispatcher) ABSL_NO_THREAD_SAFETY_ANALYSIS
    : dispatcher_(dispatcher) {
  dispatcher_.mu_.Lock();
}

Transaction::~Transaction() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  absl::InlinedVector<LinkPtr, 2> to_send_soon;
  for (Link* const link : appended_) {
    if (!link->thread_is_sending_ && link->batches_.HasDue() &&
        !std::exchange(link->send_is_scheduled_, true))
      to_send_soon.push_back(link->shared_from_this());
  }
  dispatcher_.mu_.Unlock();

  for (const LinkPtr& link : opened_) link->stream().Start();
  for (const LinkPtr& link : to_send_now_) dispatcher_.SendDueBatches(*link);
  for (LinkPtr& link : to_send_soon) dispatcher_.ScheduleSend(std::move(link));
}

// ---- Links ----

const LinkPtr& Transaction::OpenLink(const WorkerPtr& worker) {
  const LinkPtr& link = links().Add(worker);
  v1::Hello hello = dispatcher_.hello_;
  hello.set_profile(dispatcher_.log_.on());
  if (worker->index < std::ssize(dispatcher_.torch_secrets_))
    hello.set_torch_secret(dispatcher_.torch_secrets_[worker->index]);
  link->CreateStream(
      std::move(hello), dispatcher_.queue_,
      std::make_shared<ReplyHandler>(dispatcher_.shared_from_this(), link));
  opened_.push_back(link);
  return link;
}

Link& Transaction::Reopen(Link& lost) {
  DropAfterwards(lost.shared_from_this());
  return *OpenLink(lost.shared_worker());
}

absl::StatusOr<Link*> Transaction::LinkOf(int worker,
                                          const TensorHandle& handle) {
  Link& link = links().Latest(worker);
  if (link.Holds(handle)) return &link;
  return handle.status();
}

// ---- Waiting ----

absl::Status Transaction::AwaitRoom(absl::Span<const Need> needs,
                                    absl::Time deadline) {
  for (bool first = true;; first = false) {
    const Link* full = nullptr;
    for (const auto& [link, credit, new_handles] : needs) {
      if (!link.alive()) return link.status();
      FARHAND_RETURN_IF_ERROR(link.CheckHandleLimit(new_handles));
      if (!link.HasRoomFor(credit)) full = &link;
    }
    if (full == nullptr) return absl::OkStatus();
    // While this thread sleeps, another may replace a link that gets lost.
    for (size_t i = 0; first && i < needs.size(); ++i)
      DropAfterwards(needs[i].link.shared_from_this());
    if (const absl::Status woken =
            WaitOrCancel("wait for earlier work", deadline);
        !woken.ok()) {
      return WithContext(
          "waiting for earlier work on " + full->worker().label(), woken);
    }
  }
}

absl::Status Transaction::Reserve(absl::Span<const Need> needs,
                                  absl::Time deadline) {
  FARHAND_RETURN_IF_ERROR(AwaitRoom(needs, deadline));
  for (const auto& [link, credit, new_handles] : needs)
    link.Take(credit, new_handles);
  return absl::OkStatus();
}

absl::Status Transaction::AwaitWelcome(Link& link, absl::Time deadline) {
  DropAfterwards(link.shared_from_this());
  while (link.alive() && !link.welcomed()) {
    FARHAND_RETURN_IF_ERROR(
        WithContext("waiting for " + link.worker().label() + " to answer",
                    WaitOrCancel("wait for a connection", deadline)));
  }
  return link.status();
}

bool Transaction::WaitForChange(absl::Time deadline)
    ABSL_NO_THREAD_SAFETY_ANALYSIS {
  return dispatcher_.link_changed_.Wait(dispatcher_.mu_, deadline);
}

absl::Status Transaction::WaitOrCancel(
    std::string_view name, absl::Time deadline) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  if (dispatcher_.log_.on() && wait_ == nullptr &&
      deadline != absl::InfinitePast())
    wait_ = std::make_unique<LoggedWait>(dispatcher_.log_, name);
  return dispatcher_.link_changed_.WaitOrCancel(dispatcher_.mu_, deadline);
}

// ---- Issuing ----

void Transaction::SendNow(Link& link) {
  if (link.thread_is_sending_ || !link.batches_.HasDue()) return;
  link.thread_is_sending_ = true;
  to_send_now_.push_back(link.shared_from_this());
}

void Transaction::Flush(Link& link) {
  link.batches_.Seal();
  SendNow(link);
}

void Transaction::DropAfterwards(std::shared_ptr<const void> object) {
  if (object != nullptr) to_drop_.push_back(std::move(object));
}

}  // namespace farhand::internal
