#include "client/dispatcher.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/time/clock.h"
#include "base/errors.h"
#include "base/version.h"

namespace farhand::internal {
namespace {

uint32_t PeerSlot(int worker) { return worker + 1; }

}  // namespace

// What an owning handle points into.
class Dispatcher::Ownership {
 public:
  Ownership(std::shared_ptr<Dispatcher> dispatcher, int worker,
            HandlePtr handle)
      : dispatcher_(std::move(dispatcher)),
        worker_(worker),
        handle_(std::move(handle)) {}
  ~Ownership() { dispatcher_->Release(worker_, *handle_); }

 private:
  const std::shared_ptr<Dispatcher> dispatcher_;
  const int worker_;
  const HandlePtr handle_;
};

// Sees, at the end of its scope, that what was appended in it gets sent.
// Declare it before the lock, so that this happens after unlocking.
class Dispatcher::Sender {
 public:
  explicit Sender(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}
  ~Sender() {
    for (const int worker : claimed_) dispatcher_.SendDue(worker);
    for (const int worker : delegated_) {
      dispatcher_.callbacks_->Schedule(
          [self = dispatcher_.shared_from_this(), worker] {
            self->SendDelegated(worker);
          });
    }
  }

  // On this thread.
  void SendNow(int worker, Link& link) {
    if (link.ClaimSending()) claimed_.push_back(worker);
  }

  // On the callback pool. A message costs far more than waking that, and by the
  // time it wakes, the rest of a burst such as "op, release, fetch" has joined
  // the batch.
  void SendSoon(int worker, Link& link) {
    if (!link.sending && link.batches.HasDue() &&
        !std::exchange(link.delegated, true))
      delegated_.push_back(worker);
  }

 private:
  Dispatcher& dispatcher_;
  absl::InlinedVector<int, 2> claimed_;
  absl::InlinedVector<int, 2> delegated_;
};

// ---- Opening and closing ----

Dispatcher::Dispatcher(std::vector<WorkerInfo> workers,
                       std::shared_ptr<ThreadPool> callbacks)
    : workers_(std::move(workers)),
      callbacks_(std::move(callbacks)),
      links_(workers_.size()) {}

absl::StatusOr<std::shared_ptr<Dispatcher>> Dispatcher::Open(
    std::vector<WorkerInfo> workers, std::shared_ptr<ThreadPool> callbacks,
    absl::Time deadline) {
  std::shared_ptr<Dispatcher> dispatcher(
      new Dispatcher(std::move(workers), std::move(callbacks)));
  if (absl::Status greeted = dispatcher->Greet(deadline); !greeted.ok()) {
    dispatcher->Close();
    return greeted;
  }
  return dispatcher;
}

absl::Status Dispatcher::Greet(absl::Time deadline) {
  for (int worker = 0; worker < std::ssize(workers_); ++worker) {
    const SinkPtr<v1::RunRequest> requests = workers_[worker].calls->Run(
        MakeSink<v1::RunResponse>(
            [self = shared_from_this(), worker](v1::RunResponse response) {
              self->OnResponse(worker, std::move(response));
            },
            [self = shared_from_this(), worker](const absl::Status& status) {
              self->OnEnd(worker, status);
            }),
        absl::InfiniteFuture());
    {
      MutexLock lock(mu_);
      links_[worker].requests = requests;
    }
    v1::RunRequest request;
    v1::Hello& hello = *request.mutable_hello();
    hello.set_min_version(kMinProtocolVersion);
    hello.set_max_version(kMaxProtocolVersion);
    hello.set_release(kRelease);
    hello.set_task_name(workers_[worker].name);
    hello.set_address(workers_[worker].address);
    requests->Send(std::move(request));
  }

  MutexLock lock(mu_);
  for (int worker = 0; worker < std::ssize(workers_); ++worker) {
    const Link& link = links_[worker];
    while (!link.welcomed && link.status.ok()) {
      if (!link_changed_.Wait(mu_, deadline)) {
        return absl::DeadlineExceededError(workers_[worker].label() +
                                           " did not answer in time");
      }
    }
    FARHAND_RETURN_IF_ERROR(link.status);
  }
  return absl::OkStatus();
}

absl::Status Dispatcher::AcceptWelcome(int worker, const v1::Welcome& welcome) {
  if (welcome.session().incarnation() != workers_[worker].incarnation) {
    return absl::UnavailableError("it restarted while the session was opening");
  }
  if (welcome.version() < kMinProtocolVersion ||
      welcome.version() > kMaxProtocolVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("it chose protocol version ", welcome.version(),
                     ", which Farhand ", kRelease, " does not speak"));
  }
  Link& link = links_[worker];
  link.welcomed = true;
  link.session = welcome.session();
  link.window = {static_cast<int64_t>(welcome.window_ops()),
                 static_cast<int64_t>(welcome.window_bytes())};
  return absl::OkStatus();
}

void Dispatcher::Close() {
  const absl::Status closed =
      absl::FailedPreconditionError("the session is closed");
  handles_->Close(closed);
  std::vector<int> parting;
  {
    Sender sender(*this);
    MutexLock lock(mu_);
    for (int worker = 0; worker < std::ssize(links_); ++worker) {
      Link& link = links_[worker];
      if (link.welcomed && link.status.ok()) {
        link.batches.AddGoodbye();
        sender.SendNow(worker, link);
        parting.push_back(worker);
      }
      link.status = closed;
    }
  }
  for (int worker = 0; worker < std::ssize(workers_); ++worker)
    FailLink(worker, closed);

  std::vector<SinkPtr<v1::RunRequest>> streams;
  {
    // A worker that takes longer frees the tensors when it sees the
    // cancellation.
    const absl::Time deadline = absl::Now() + absl::Seconds(2);
    MutexLock lock(mu_);
    for (const int worker : parting) {
      while (!links_[worker].ended && link_changed_.Wait(mu_, deadline)) {
      }
    }
    for (const Link& link : links_) streams.push_back(link.requests);
  }
  for (const auto& stream : streams) stream->Close(closed);
}

// ---- Issuing ----

absl::Status Dispatcher::WaitForRoom(
    absl::Span<const std::pair<int, Credit>> needs, absl::Time deadline) {
  while (true) {
    std::optional<int> full;
    for (const auto& [worker, credit] : needs) {
      FARHAND_RETURN_IF_ERROR(links_[worker].status);
      if (!links_[worker].HasRoomFor(credit)) full = worker;
    }
    if (!full.has_value()) break;
    if (!link_changed_.Wait(mu_, deadline)) {
      return absl::DeadlineExceededError(
          "timed out waiting for earlier work on " + workers_[*full].label());
    }
  }
  for (const auto& [worker, credit] : needs)
    links_[worker].issued = links_[worker].issued + credit;
  return absl::OkStatus();
}

absl::StatusOr<Dispatcher::Handles> Dispatcher::IssueOp(
    const DeviceInfo& device, const SignatureKey& signature,
    absl::Span<const uint64_t> inputs, OutputSpecs& outputs,
    absl::Time deadline) {
  Handles handles;
  Sender sender(*this);
  MutexLock lock(mu_);
  FARHAND_RETURN_IF_ERROR(
      WaitForRoom({{device.worker, Credit::ForOp(inputs.size())}}, deadline));
  const uint64_t op_id = ++last_op_id_;
  for (TensorSpec& spec : outputs) {
    handles.push_back(std::make_shared<TensorHandle>(
        HandleId(op_id, handles.size()), std::move(spec), device.place));
  }
  // It fails only if the session is closing, and then so will the op.
  handles_->AddOutputs(handles).IgnoreError();
  for (HandlePtr& handle : handles)
    handle = Own(device.worker, std::move(handle));

  Link& link = links_[device.worker];
  const uint64_t slot = link.batches.Intern(signature);
  link.batches.Append(v1::OP, {slot, op_id}, inputs);
  sender.SendSoon(device.worker, link);
  return handles;
}

absl::StatusOr<HandlePtr> Dispatcher::IssueUpload(
    const DeviceInfo& device, TensorSpec spec, std::optional<std::string> data,
    absl::Time deadline) {
  Sender sender(*this);
  MutexLock lock(mu_);
  FARHAND_RETURN_IF_ERROR(WaitForRoom(
      {{device.worker, Credit::ForReceive(spec.bytes())}}, deadline));
  HandlePtr handle = AppendReceive(device, std::move(spec), kClientSlot);
  Link& link = links_[device.worker];
  if (data.has_value()) {
    v1::Delivery delivery;
    delivery.set_receive(handle->id().op());
    delivery.set_data(*std::move(data));
    link.batches.Add(std::move(delivery));
  } else {
    link.batches.Flush();
  }
  sender.SendSoon(device.worker, link);
  return handle;
}

absl::StatusOr<HandlePtr> Dispatcher::IssueTransfer(const TensorHandle& tensor,
                                                    const DeviceInfo& from,
                                                    const DeviceInfo& to,
                                                    TensorHandle* mirror_of) {
  HandlePtr dead_mirror;
  Sender sender(*this);
  MutexLock lock(mu_);
  const bool local = from.worker == to.worker;
  const std::array<std::pair<int, Credit>, 2> needs = {
      {{from.worker, local ? Credit() : Credit::ForSend()},
       {to.worker,
        local ? Credit::ForOp(1) : Credit::ForReceive(tensor.spec().bytes())}}};
  const absl::Status room = WaitForRoom(needs, absl::InfiniteFuture());
  if (!room.ok()) return TransferError(from.worker, to.worker, room);
  if (HandlePtr mirror =
          mirror_of != nullptr ? mirror_of->FindMirror(*to.place) : nullptr) {
    for (const auto& [worker, credit] : needs)
      links_[worker].issued = links_[worker].issued - credit;
    return mirror;
  }
  HandlePtr copy =
      local ? AppendCopy(tensor, to) : AppendSend(tensor, from.worker, to);
  if (mirror_of != nullptr) dead_mirror = mirror_of->SetMirror(copy);
  for (const auto& [worker, credit] : needs)
    sender.SendSoon(worker, links_[worker]);
  return copy;
}

HandlePtr Dispatcher::AppendSend(const TensorHandle& tensor, int from,
                                 const DeviceInfo& to) {
  Link& source = links_[from];
  links_[to.worker].sources.insert(from);
  if (source.destinations.insert(to.worker).second) {
    v1::Peer peer;
    peer.set_slot(PeerSlot(to.worker));
    peer.set_address(workers_[to.worker].peer_address);
    *peer.mutable_session() = links_[to.worker].session;
    source.batches.Add(std::move(peer));
  }
  HandlePtr copy = AppendReceive(to, tensor.spec(), PeerSlot(from));
  source.batches.Append(
      v1::SEND, {tensor.id().word(), PeerSlot(to.worker), copy->id().op()});
  return copy;
}

HandlePtr Dispatcher::AppendCopy(const TensorHandle& tensor,
                                 const DeviceInfo& to) {
  const uint64_t op_id = ++last_op_id_;
  links_[to.worker].batches.Append(
      v1::COPY, {op_id, tensor.id().word(), to.place->device});
  return NewOwned(to, op_id, tensor.spec());
}

HandlePtr Dispatcher::AppendReceive(const DeviceInfo& device, TensorSpec spec,
                                    uint64_t source) {
  const uint64_t op_id = ++last_op_id_;
  links_[device.worker].batches.Append(
      v1::RECEIVE,
      {op_id, source, device.place->device, static_cast<uint64_t>(spec.dtype)},
      {reinterpret_cast<const uint64_t*>(spec.shape.data()),
       spec.shape.size()});
  return NewOwned(device, op_id, std::move(spec));
}

HandlePtr Dispatcher::NewOwned(const DeviceInfo& device, uint64_t op_id,
                               TensorSpec spec) {
  auto handle = std::make_shared<TensorHandle>(HandleId(op_id), std::move(spec),
                                               device.place);
  handles_->Add(handle).IgnoreError();  // As for an op.
  return Own(device.worker, std::move(handle));
}

HandlePtr Dispatcher::Own(int worker, HandlePtr handle) {
  TensorHandle* const pointer = handle.get();
  return HandlePtr(std::make_shared<Ownership>(shared_from_this(), worker,
                                               std::move(handle)),
                   pointer);
}

void Dispatcher::Release(int worker, TensorHandle& handle) {
  handle.DropMirrors();
  handles_->Delete(handle.id())
      .IgnoreError();  // Gone already if the session is closed.
  Sender sender(*this);
  MutexLock lock(mu_);
  Link& link = links_[worker];
  if (!link.status.ok()) return;
  link.batches.Append(v1::RELEASE, {handle.id().word()});
  sender.SendSoon(worker, link);
}

void Dispatcher::AbortReceive(int worker, uint64_t receive,
                              const absl::Status& error) {
  v1::Delivery delivery;
  delivery.set_receive(receive);
  EncodeError(error, delivery.mutable_error());
  Sender sender(*this);
  MutexLock lock(mu_);
  Link& link = links_[worker];
  if (!link.status.ok()) return;
  link.batches.Add(std::move(delivery));
  sender.SendSoon(worker, link);
}

// ---- Asking ----

absl::Status Dispatcher::Watch(const DeviceInfo& device,
                               const TensorHandle& handle) {
  const int worker = device.worker;
  Sender sender(*this);
  MutexLock lock(mu_);
  Link& link = links_[worker];
  FARHAND_RETURN_IF_ERROR(link.status);
  if (device.is_gpu) FARHAND_RETURN_IF_ERROR(link.gpu_fault);
  if (handle.pending() && link.outstanding.watches.insert(handle.id()).second) {
    link.batches.Append(v1::WATCH, {handle.id().word()});
    link.batches.Flush();
    sender.SendNow(worker, link);
  }
  return absl::OkStatus();
}

AnswerPtr Dispatcher::Ask(int worker, std::optional<HandleId> handle) {
  auto answer = std::make_shared<Future<v1::Answer>>();
  Sender sender(*this);
  MutexLock lock(mu_);
  Link& link = links_[worker];
  if (!link.status.ok()) {
    answer->Resolve(link.status);  // Nobody listens yet.
    return answer;
  }
  const uint64_t token = ++last_token_;
  link.outstanding.questions.emplace(token, answer);
  handle.has_value() ? link.batches.Append(v1::FETCH, {handle->word(), token})
                     : link.batches.Append(v1::STATS, {token});
  link.batches.Flush();
  sender.SendNow(worker, link);
  return answer;
}

absl::Status Dispatcher::RunBulkCall(int worker, absl::Time deadline,
                                     BulkCall start) {
  v1::SessionRef session;
  {
    MutexLock lock(mu_);
    session = links_[worker].session;
  }
  const auto ended = std::make_shared<Completion>();
  const Canceller cancel =
      start(*workers_[worker].calls, session,
            [ended](absl::Status status) { ended->Finish(std::move(status)); });
  std::optional<uint64_t> token;
  {
    MutexLock lock(mu_);
    if (links_[worker].status.ok())
      links_[worker].outstanding.bulk_calls.emplace(
          token.emplace(++last_token_), cancel);
  }
  absl::Status status =
      token.has_value() ? ended->Wait(deadline) : absl::CancelledError();
  if (!ended->resolved()) {
    cancel();
    ended->Wait().IgnoreError();  // So that the call has let go of its memory.
  }
  MutexLock lock(mu_);
  links_[worker].outstanding.bulk_calls.erase(token.value_or(0));
  return status.ok() || links_[worker].status.ok() ? status
                                                   : links_[worker].status;
}

// ---- The streams ----

void Dispatcher::SendDue(int worker) {
  while (true) {
    std::optional<v1::RunRequest> batch;
    Sink<v1::RunRequest>* requests = nullptr;
    {
      MutexLock lock(mu_);
      Link& link = links_[worker];
      batch = link.batches.TakeDue();
      link.sending = batch.has_value();
      requests = link.requests.get();
    }
    if (!batch.has_value()) return;
    requests->Send(*std::move(batch));
  }
}

void Dispatcher::SendDelegated(int worker) {
  Sender sender(*this);
  MutexLock lock(mu_);
  links_[worker].delegated = false;
  sender.SendNow(worker, links_[worker]);
}

void Dispatcher::OnResponse(int worker, v1::RunResponse response) {
  // Outcomes come before answers: whoever learns of a failure from an answer
  // and tries again must find the failed mirror marked.
  for (const v1::Outcome& outcome : response.outcomes()) {
    const absl::StatusOr<HandlePtr> handle =
        handles_->Get(HandleId::FromWord(outcome.handle()));
    if (handle.ok())
      outcome.has_error() ? (*handle)->Fail(DecodeError(outcome.error()))
                          : (*handle)->Confirm();
  }
  absl::Status broken = response.rejections().empty()
                            ? absl::OkStatus()
                            : DecodeError(response.rejections(0));
  absl::InlinedVector<std::pair<AnswerPtr, v1::Answer*>, 1> answers;
  Sender sender(*this);
  {
    MutexLock lock(mu_);
    Link& link = links_[worker];
    if (response.has_welcome() && !link.welcomed)
      broken.Update(AcceptWelcome(worker, response.welcome()));
    if (response.has_gpu_fault())
      link.gpu_fault = WithContext(workers_[worker].label(),
                                   DecodeError(response.gpu_fault()));
    link.batches.Acknowledge(response.received_up_to());
    link.finished = {static_cast<int64_t>(std::min<uint64_t>(
                         response.finished_ops(), link.issued.ops)),
                     static_cast<int64_t>(std::min<uint64_t>(
                         response.finished_bytes(), link.issued.bytes))};
    for (const v1::Outcome& outcome : response.outcomes())
      link.outstanding.watches.erase(HandleId::FromWord(outcome.handle()));
    for (v1::Answer& answer : *response.mutable_answers()) {
      if (auto question = link.outstanding.questions.extract(answer.token()))
        answers.emplace_back(std::move(question.mapped()), &answer);
    }
    sender.SendNow(worker, link);
    link_changed_.SignalAll();
  }
  for (const auto& [future, answer] : answers) {
    answer->has_error() ? future->Resolve(DecodeError(answer->error()))
                        : future->Resolve(std::move(*answer));
  }
  for (const v1::SendFailure& failure : response.send_failures()) {
    if (failure.peer() == kClientSlot || failure.peer() > workers_.size())
      continue;
    const int destination = static_cast<int>(failure.peer()) - 1;
    AbortReceive(
        destination, failure.receive(),
        TransferError(worker, destination, DecodeError(failure.error())));
  }
  if (!broken.ok())
    FailLink(worker, WithContext(workers_[worker].label(), broken));
}

void Dispatcher::OnEnd(int worker, const absl::Status& status) {
  FailLink(worker, status.ok()
                       ? absl::UnavailableError(workers_[worker].label() +
                                                " ended the session")
                       : status);
  MutexLock lock(mu_);
  links_[worker].ended = true;
  link_changed_.SignalAll();
}

void Dispatcher::FailLink(int worker, const absl::Status& error) {
  Outstanding outstanding;
  SinkPtr<v1::RunRequest> stream;
  {
    Sender sender(*this);
    MutexLock lock(mu_);
    Link& link = links_[worker];
    outstanding = std::exchange(link.outstanding, {});
    link_changed_.SignalAll();
    if (link.status.ok()) {
      link.status = error;
      stream = link.requests;
    }
    for (int other = 0; stream != nullptr && other < std::ssize(links_);
         ++other) {
      Link& partner = links_[other];
      if (!partner.status.ok() || !(partner.sources.contains(worker) ||
                                    partner.destinations.contains(worker)))
        continue;
      v1::LostPeer lost;
      lost.set_slot(PeerSlot(worker));
      EncodeError(TransferError(worker, other, error), lost.mutable_error());
      partner.batches.Add(std::move(lost));
      sender.SendSoon(other, partner);
    }
  }
  if (stream != nullptr) stream->Close(error);
  for (const HandleId id : outstanding.watches) {
    if (const absl::StatusOr<HandlePtr> handle = handles_->Get(id); handle.ok())
      (*handle)->Fail(error);
  }
  for (const auto& [token, answer] : outstanding.questions)
    answer->Resolve(error);
  for (const auto& [token, cancel] : outstanding.bulk_calls) cancel();
}

absl::Status Dispatcher::TransferError(int from, int to,
                                       const absl::Status& cause) const {
  return WithContext(absl::StrCat("transfer from ", workers_[from].label(),
                                  " to ", workers_[to].label()),
                     cause);
}

}  // namespace farhand::internal
