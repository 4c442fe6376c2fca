// The life of a link: opening it, hearing from it, and losing it.

#include <algorithm>
#include <utility>

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "base/deadline_scope.h"
#include "base/errors.h"
#include "base/version.h"
#include "client/dispatcher.h"
#include "client/sender.h"
#include "ops/registry.h"

namespace farhand::internal {
namespace {

int64_t AtMost(uint64_t count, int64_t limit) {
  return static_cast<int64_t>(std::min<uint64_t>(count, limit));
}

Terms TermsOf(const v1::Welcome& welcome, const WorkerInfo& worker) {
  constexpr int64_t kPlenty = int64_t{1} << 60;
  const v1::DescribeResponse& description = welcome.worker();
  Terms terms = {.lease = absl::Milliseconds(description.lease_ms()),
                 .version = welcome.version(),
                 .window = {AtMost(welcome.window_ops(), kPlenty),
                            AtMost(welcome.window_bytes(), kPlenty)},
                 .max_handles = AtMost(welcome.max_handles(), kPlenty),
                 .release = description.release(),
                 .peer_address = description.advertised_address().empty()
                                     ? worker.address
                                     : description.advertised_address()};
  for (const OpDef& op : AllOps()) {
    if (std::ranges::count(description.ops(), op.name) == 0)
      terms.missing_ops.insert(&op);
  }
  return terms;
}

}  // namespace

// ---- Opening ----

absl::Status Dispatcher::AddWorkers(absl::Span<const WorkerPtr> workers,
                                    absl::Time deadline) {
  std::vector<LinkPtr> links;
  {
    Sender sender(*this);
    MutexLock lock(mu_);
    FARHAND_RETURN_IF_ERROR(closed_);
    for (const WorkerPtr& worker : workers) {
      links_.resize(std::max<size_t>(links_.size(), worker->index + 1));
      links.push_back(links_[worker->index] = NewLink(worker, nullptr, sender));
    }
  }
  absl::Status status;
  {
    MutexLock lock(mu_);
    for (size_t i = 0; i < links.size() && status.ok(); ++i)
      status = AwaitWelcome(*links[i], deadline);
  }
  if (!status.ok()) RemoveWorkers(workers, status);
  return status;
}

const LinkPtr& Dispatcher::LinkTo(int worker, Sender& sender) {
  LinkPtr& link = links_[worker];
  if (!link->alive() && !link->retired) [[unlikely]] {
    link = NewLink(link->worker, link.get(), sender);
  }
  return link;
}

absl::StatusOr<LinkPtr> Dispatcher::LinkOf(int worker,
                                           const TensorHandle& handle) {
  const LinkPtr& link = links_[worker];
  if (link->alive() && link->Holds(handle)) return link;
  return handle.status();
}

LinkPtr Dispatcher::NewLink(const WorkerPtr& worker, const Link* last,
                            Sender& sender) {
  auto link = std::make_shared<Link>(worker, ++last_slot_);
  link->terms = last != nullptr ? last->terms : Terms{.lease = worker->lease};
  for (uint32_t device = 0; device < worker->num_devices; ++device) {
    link->places.push_back(
        std::make_shared<Place>(worker->name, 0, device, link->lost));
  }
  v1::Hello hello = hello_;
  hello.set_task_name(worker->name);
  hello.set_address(worker->address);
  if (last != nullptr)
    link->abandoned = last->session.value_or(last->abandoned);
  *hello.mutable_abandoned() = link->abandoned;

  link->stream = std::make_shared<OpStream>(
      OpStream::Options{worker->calls, worker->label(), queue_,
                        std::move(hello), link->terms.lease},
      MakeSink<v1::RunResponse>(
          [self = shared_from_this(), link](v1::RunResponse response) {
            self->OnResponse(link, std::move(response));
          },
          [self = shared_from_this(), link](const absl::Status& status) {
            self->OnEnd(link, status);
          }));
  live_by_slot_.emplace(link->slot, link);
  sender.Open(link);
  return link;
}

void Dispatcher::Introduce(Link& to, const Link& other) {
  to.partners.insert(other.slot);
  v1::Peer peer;
  peer.set_slot(other.slot);
  peer.set_task_name(other.worker->name);
  if (other.session.has_value()) *peer.mutable_session() = *other.session;
  // An embedded worker has no port, and no credentials to dial with.
  if (!to.worker->embedded() && !other.worker->embedded())
    peer.set_address(other.terms.peer_address);
  to.batches.Add(std::move(peer));
}

absl::Status Dispatcher::AwaitWelcome(const Link& link, absl::Time deadline) {
  while (link.alive() && !link.session.has_value()) {
    FARHAND_RETURN_IF_ERROR(
        WithContext("waiting for " + link.worker->label() + " to answer",
                    link_changed_.WaitOrCancel(mu_, deadline)));
  }
  return link.status();
}

absl::Status Dispatcher::AcceptWelcome(Link& link, const v1::Welcome& welcome,
                                       Sender& sender) {
  if (welcome.version() < kMinProtocolVersion ||
      welcome.version() > kMaxProtocolVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the worker, Farhand ", Quote(welcome.worker().release()),
        ", chose protocol version ", welcome.version(),
        ", which this client, Farhand ", kRelease, ", does not speak"));
  }
  link.session = welcome.session();
  link.terms = TermsOf(welcome, *link.worker);
  for (const auto& place : link.places)
    place->incarnation = welcome.session().incarnation();
  for (const uint32_t slot : link.partners) {
    const LinkPtr& partner = live_by_slot_.at(slot);
    Introduce(*partner, link);
    sender.SendSoon(partner);
  }
  return absl::OkStatus();
}

// ---- Hearing ----

void Dispatcher::OnResponse(const LinkPtr& link, v1::RunResponse response) {
  // Outcomes come before answers: whoever learns of a failure from an answer
  // and tries again must find the failed mirror marked.
  for (const v1::Outcome& outcome : response.outcomes()) {
    const absl::StatusOr<HandlePtr> handle =
        handles_->Get(HandleId::FromWord(outcome.handle()));
    if (handle.ok() && link->alive() && link->Holds(**handle))
      outcome.has_error() ? (*handle)->Fail(DecodeError(outcome.error()))
                          : (*handle)->Confirm();
  }
  absl::Status broken = response.rejections().empty()
                            ? absl::OkStatus()
                            : DecodeError(response.rejections(0));
  absl::InlinedVector<std::pair<AnswerPtr, v1::Answer*>, 1> answers;
  std::string warning;
  Sender sender(*this);
  {
    MutexLock lock(mu_);
    if (!link->alive()) return;
    if (response.has_welcome() && !link->session.has_value())
      broken.Update(AcceptWelcome(*link, response.welcome(), sender));
    if (response.has_gpu_fault())
      link->gpu_fault =
          WithContext(link->worker->label(), DecodeError(response.gpu_fault()));
    link->batches.Acknowledge(response.received_up_to());
    link->finished = {AtMost(response.finished_ops(), link->issued.ops),
                      AtMost(response.finished_bytes(), link->issued.bytes)};
    for (const v1::Outcome& outcome : response.outcomes()) {
      const HandleId id = HandleId::FromWord(outcome.handle());
      link->outstanding.watches.erase(id);
      if (link->partners.contains(outcome.source()))
        EndSend(live_by_slot_.at(outcome.source()), id.op(), sender);
    }
    for (v1::Answer& answer : *response.mutable_answers()) {
      if (AnswerPtr question = link->outstanding.Complete(answer))
        answers.emplace_back(std::move(question), &answer);
    }
    if (!link->relay_warning.empty() && !std::exchange(warned_of_relay_, true))
      warning = link->relay_warning;
    sender.SendNow(link);
    link_changed_.SignalAll();
  }
  if (!warning.empty()) LOG(WARNING) << warning;
  // Before the answers, as one may say that this worker's sends are over.
  for (v1::SendFailure& failure : *response.mutable_send_failures())
    Relay(link, std::move(failure));
  for (const auto& [future, answer] : answers) {
    answer->has_error() ? future->Resolve(DecodeError(answer->error()))
                        : future->Resolve(std::move(*answer));
  }
  if (!broken.ok()) {
    Lose(link, WithContext(link->worker->label(), broken));
    link->stream->Close(broken);
  }
}

// ---- Losing ----

void Dispatcher::OnEnd(const LinkPtr& link, const absl::Status& status) {
  Lose(link, status);
  MutexLock lock(mu_);
  link->ended = true;
  link_changed_.SignalAll();
}

void Dispatcher::Lose(const LinkPtr& link, const absl::Status& error) {
  Outstanding outstanding;
  {
    Sender sender(*this);
    MutexLock lock(mu_);
    if (!link->lost->Finish(error)) return;
    live_by_slot_.erase(link->slot);
    outstanding = std::exchange(link->outstanding, {});
    link_changed_.SignalAll();
    for (const uint32_t slot : std::exchange(link->partners, {})) {
      const LinkPtr& partner = live_by_slot_.at(slot);
      partner->partners.erase(link->slot);
      v1::LostPeer lost;
      lost.set_slot(link->slot);
      EncodeError(TransferError(*link, *partner, error), lost.mutable_error());
      partner->batches.Add(std::move(lost));
      sender.SendSoon(partner);
    }
  }
  for (const HandleId id : outstanding.watches) {
    if (const absl::StatusOr<HandlePtr> handle = handles_->Get(id); handle.ok())
      (*handle)->Fail(error);
  }
  for (const auto& [token, answer] : outstanding.questions)
    answer->Resolve(error);
  for (const auto& cancel : outstanding.bulk_calls) (*cancel)();
}

void Dispatcher::RemoveWorkers(absl::Span<const WorkerPtr> workers,
                               const absl::Status& reason) {
  std::vector<LinkPtr> links;
  {
    MutexLock lock(mu_);
    for (const WorkerPtr& worker : workers)
      links.emplace_back(links_[worker->index])->retired = true;
  }
  std::vector<LinkPtr> parting;
  for (const LinkPtr& link : links) {
    Lose(link, reason);
    Sender sender(*this);
    MutexLock lock(mu_);
    if (link->ended || !link->session.has_value()) continue;
    link->batches.AddGoodbye();
    sender.SendNow(link);
    parting.push_back(link);
  }
  {
    // A worker that takes longer frees the tensors when their lease expires.
    const absl::Time now = absl::Now();
    const absl::Time deadline =
        std::clamp(DeadlineScope::Current(), now + absl::Milliseconds(100),
                   now + absl::Seconds(2));
    MutexLock lock(mu_);
    for (const LinkPtr& link : parting) {
      while (!link->ended && link_changed_.Wait(mu_, deadline)) {
      }
    }
  }
  for (const LinkPtr& link : links) link->stream->Close(reason);
}

void Dispatcher::Close() {
  const absl::Status closed =
      absl::FailedPreconditionError("the session is closed");
  handles_->Close(closed);
  std::vector<WorkerPtr> workers;
  {
    MutexLock lock(mu_);
    closed_ = closed;
    for (const LinkPtr& link : links_) {
      if (link != nullptr && !link->retired) workers.push_back(link->worker);
    }
  }
  RemoveWorkers(workers, closed);
}

absl::Status Dispatcher::TransferError(const Link& from, const Link& to,
                                       const absl::Status& cause) {
  return WithContext(absl::StrCat("transfer from ", from.worker->label(),
                                  " to ", to.worker->label()),
                     cause);
}

}  // namespace farhand::internal
