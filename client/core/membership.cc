#include "client/core/membership.h"

#include <algorithm>
#include <utility>

#include "base/deadline_scope.h"
#include "base/errors.h"
#include "client/core/client_credentials.h"
#include "client/core/tensor_access.h"
#include "client/stream/link_lifecycle.h"
#include "client/stream/transaction.h"

namespace farhand::internal {
namespace {

std::vector<Device> WrapAll(absl::Span<const DevicePtr> devices) {
  std::vector<Device> wrapped;
  wrapped.reserve(devices.size());
  for (const DevicePtr& device : devices)
    wrapped.push_back(TensorAccess::Wrap(*device));
  return wrapped;
}

// The worker answers once it has finished all that the session issued before.
absl::StatusOr<AnswerPtr> AskForStats(Transaction& transaction, Link& link) {
  FARHAND_RETURN_IF_ERROR(link.status());
  const uint64_t token = transaction.MintToken();
  transaction.Batch(link).Append(v1::STATS, {token});
  transaction.Flush(link);
  return link.awaited().AddAnswer(token);
}

WorkerStats StatsOf(const v1::Stats& counts) {
  const auto count = [](uint64_t value) { return static_cast<int64_t>(value); };
  return {.handles = count(counts.handles()),
          .bytes_in_use = count(counts.bytes_in_use()),
          .ops_executed = count(counts.ops_executed()),
          .bytes_from_clients = count(counts.bytes_from_clients()),
          .bytes_to_clients = count(counts.bytes_to_clients()),
          .bytes_from_peers = count(counts.bytes_from_peers()),
          .bytes_to_peers = count(counts.bytes_to_peers()),
          .cpu_fallbacks = count(counts.cpu_fallbacks())};
}

}  // namespace

Membership::Membership(GrpcWorkerCache& cache, SshWorkers& ssh,
                       Dispatcher& dispatcher, Credentials credentials)
    : cache_(cache),
      ssh_(ssh),
      dispatcher_(dispatcher),
      credentials_(std::move(credentials)),
      current_(&history_.emplace_back()) {}

absl::StatusOr<const DeviceInfo*> Membership::Resolve(
    const Device& device) const {
  const DeviceInfo* const wanted = TensorAccess::info(device);
  if (wanted == nullptr)
    return Invalid("the Device is empty; get one from the Session");
  for (const DevicePtr& member : topology().devices) {
    if (member.get() == wanted ||
        (member->name == wanted->name && member->address == wanted->address))
      return member.get();
  }
  return Invalid(wanted->label(), " is not a device of this session");
}

absl::StatusOr<Topology> Membership::Join(absl::Span<const std::string> names,
                                          absl::Time deadline) {
  const LoggedWait wait(dispatcher_.log(), "wait for a connection");
  const absl::Duration timeout = deadline - absl::Now();
  const absl::Status started = ssh_.Start(names, timeout);
  deadline = absl::Now() + timeout;
  const int first = workers_joined_.fetch_add(static_cast<int>(names.size()));
  absl::StatusOr<Topology> joining =
      started.ok() ? Topology::Discover(cache_, names, first, deadline)
                   : started;
  // Closing the session ends the calls above with a less telling error.
  if (absl::Status closed = Transaction(dispatcher_).links().closed();
      !closed.ok())
    return closed;
  FARHAND_RETURN_IF_ERROR(started);
  if (!joining.ok()) return WithCredentialsHint(joining.status(), credentials_);
  FARHAND_RETURN_IF_ERROR(OpenLinks(dispatcher_, joining->workers, deadline));
  MutexLock lock(mu_);
  SetMembers(topology().With(*joining));
  return joining;
}

absl::StatusOr<std::vector<Device>> Membership::AddWorker(
    const std::string& address, const std::string& job, absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(const std::string name,
                           cache_.AddWorker(job, address));
  const absl::StatusOr<Topology> joined = Join({name}, deadline);
  if (!joined.ok()) {
    cache_.RemoveWorker(name);
    ssh_.Stop({name});
    return joined.status();
  }
  return WrapAll(joined->devices);
}

absl::Status Membership::RemoveWorker(const Device& device,
                                      absl::Time deadline) {
  const DeadlineScope scope(deadline);
  const LoggedWait wait(dispatcher_.log(), "wait for a worker to leave");
  WorkerPtr worker;
  {
    MutexLock lock(mu_);
    FARHAND_ASSIGN_OR_RETURN(const DeviceInfo* const found, Resolve(device));
    if (topology().workers.size() == 1) {
      return absl::FailedPreconditionError(
          "a session needs a worker; add another first, or close it");
    }
    worker = *std::ranges::find(topology().workers, found->worker,
                                &WorkerInfo::index);
    SetMembers(topology().Without(worker->index));
  }
  // Let the worker finish, so that the tensors that it is sending to other
  // workers arrive. If it is dead, there is nothing to wait for.
  const absl::StatusOr<AnswerPtr> finished = [&] {
    Transaction transaction(dispatcher_);
    return AskForStats(transaction, transaction.links().Latest(worker->index));
  }();
  if (finished.ok()) (*finished)->Wait(deadline).IgnoreError();
  CloseLinks(dispatcher_, {worker},
             absl::FailedPreconditionError(worker->label() +
                                           " was removed from the session"));
  cache_.RemoveWorker(worker->name);
  ssh_.Stop({worker->name});
  return absl::OkStatus();
}

std::vector<WorkerStats> Membership::Stats(absl::Time deadline) const {
  const LoggedWait wait(dispatcher_.log(), "wait for all work");
  const std::vector<WorkerPtr>& workers = topology().workers;
  std::vector<absl::StatusOr<AnswerPtr>> answers;
  answers.reserve(workers.size());
  for (const WorkerPtr& worker : workers) {
    Transaction transaction(dispatcher_);
    answers.push_back(
        AskForStats(transaction, transaction.LinkTo(worker->index)));
  }

  std::vector<WorkerStats> all(workers.size());
  for (size_t i = 0; i < workers.size(); ++i) {
    const absl::Status status =
        answers[i].ok() ? (*answers[i])->Wait(deadline) : answers[i].status();
    if (status.ok()) all[i] = StatsOf((*answers[i])->result()->stats());
    all[i].address = workers[i]->address;
    all[i].status = status;
  }
  return all;
}

void Membership::SetMembers(Topology topology) {
  std::vector<Device> devices = WrapAll(topology.devices);
  current_ = &history_.emplace_back(std::move(topology), std::move(devices));
}

}  // namespace farhand::internal
