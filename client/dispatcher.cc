// Turns calls into entries.

#include "client/dispatcher.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/errors.h"
#include "base/version.h"
#include "client/sender.h"

namespace farhand::internal {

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

Dispatcher::Dispatcher(v1::Hello hello, std::shared_ptr<PolledQueue> queue,
                       std::shared_ptr<ThreadPool> callbacks)
    : hello_(std::move(hello)),
      queue_(std::move(queue)),
      callbacks_(std::move(callbacks)),
      relays_(std::make_shared<Relays>(callbacks_)) {}

// ---- Issuing ----

absl::Status Dispatcher::WaitForRoom(absl::Span<const Need> needs,
                                     absl::Time deadline) {
  while (true) {
    const Link* full = nullptr;
    for (const auto& [link, credit, handles] : needs) {
      if (!link->alive()) return link->status();
      if (link->handles + handles > link->terms.max_handles) {
        return absl::ResourceExhaustedError(
            absl::StrCat(link->worker->label(), " allows a session ",
                         link->terms.max_handles,
                         " handles; release tensors or raise --max_handles"));
      }
      if (!link->HasRoomFor(credit)) full = link.get();
    }
    if (full == nullptr) return absl::OkStatus();
    if (const absl::Status woken = link_changed_.WaitOrCancel(mu_, deadline);
        !woken.ok()) {
      return WithContext("waiting for earlier work on " + full->worker->label(),
                         woken);
    }
  }
}

void Dispatcher::Take(absl::Span<const Need> needs) {
  for (const auto& [link, credit, handles] : needs) {
    link->issued = link->issued + credit;
    link->handles += handles;
  }
}

absl::StatusOr<Dispatcher::Handles> Dispatcher::IssueOp(
    const DeviceInfo& device, const SignatureKey& signature,
    absl::Span<const TensorHandle* const> inputs, OutputSpecs& outputs,
    absl::Time deadline, const WriteOptions* write) {
  Handles handles;
  absl::InlinedVector<uint64_t, 4> ids;
  Sender sender(*this);
  MutexLock lock(mu_);
  for (const TensorHandle* const input : inputs) {
    // A failed tensor may be unknown to the worker, so its error is passed on
    // here. One that is fine is on the live link.
    if (write == nullptr || input != inputs[0] || !KeepsValue(device, *input))
      FARHAND_RETURN_IF_ERROR(input->status());
    ids.push_back(input->id().word());
  }
  const Need need = {LinkTo(device.worker, sender), Credit::ForOp(ids.size()),
                     std::ssize(outputs)};
  Link& link = *need.link;
  if (link.terms.missing_ops.contains(signature.op)) {
    return absl::UnimplementedError(
        absl::StrCat(signature.op->name, ": this client, Farhand ", kRelease,
                     ", has that op, but ", link.worker->label(), ", Farhand ",
                     Quote(link.terms.release), ", does not"));
  }
  FARHAND_RETURN_IF_ERROR(WaitForRoom({&need, 1}, deadline));
  Take({&need, 1});

  const uint64_t op_id = ++last_op_id_;
  for (TensorSpec& spec : outputs) {
    handles.push_back(std::make_shared<TensorHandle>(
        HandleId(op_id, handles.size()), std::move(spec),
        link.places[device.index]));
  }
  // It fails only if the session is closing, and then so will the op.
  handles_->AddOutputs(handles).IgnoreError();
  for (HandlePtr& handle : handles)
    handle = Own(device.worker, std::move(handle));

  const uint64_t slot = link.batches.Intern(signature);
  const bool releases = write != nullptr && write->gives_up_input &&
                        handles_->Delete(inputs[0]->id()).ok();
  if (releases) --link.handles;
  if (write != nullptr && link.terms.version >= kVersionWithWrites) {
    const uint64_t flags = (releases ? v1::RELEASE_FIRST_INPUT : 0) |
                           (write->forgets_refusal ? v1::FORGET_REFUSAL : 0);
    link.batches.Append(v1::WRITE, {slot, op_id, write->token, flags}, ids);
  } else {
    link.batches.Append(releases ? v1::OP_AND_RELEASE : v1::OP, {slot, op_id},
                        ids);
  }
  sender.SendSoon(need.link);
  return handles;
}

bool Dispatcher::KeepsValue(const DeviceInfo& device,
                            const TensorHandle& handle) const {
  const Link& link = *links_[device.worker];
  return link.alive() && link.Holds(handle) &&
         WriteTokenOf(handle.status()) != 0;
}

absl::Status Dispatcher::AwaitRoom(const DeviceInfo& device) {
  MutexLock lock(mu_);
  const Need need = {links_[device.worker], Credit::ForOp(3)};
  const absl::Status room = WaitForRoom({&need, 1}, absl::InfiniteFuture());
  return need.link->alive() ? room : absl::OkStatus();
}

absl::StatusOr<HandlePtr> Dispatcher::IssueUpload(
    const DeviceInfo& device, TensorSpec spec, std::optional<std::string> data,
    absl::Time deadline) {
  Sender sender(*this);
  MutexLock lock(mu_);
  const Need need = {LinkTo(device.worker, sender),
                     Credit::ForReceive(spec.bytes()), 1};
  FARHAND_RETURN_IF_ERROR(WaitForRoom({&need, 1}, deadline));
  Take({&need, 1});
  Link& link = *need.link;
  HandlePtr handle = AppendReceive(link, device, std::move(spec), kClientSlot);
  if (data.has_value()) {
    v1::Delivery delivery;
    delivery.set_receive(handle->id().op());
    delivery.set_data(*std::move(data));
    link.batches.Add(std::move(delivery));
  } else {
    link.batches.Flush();
  }
  sender.SendSoon(need.link);
  return handle;
}

absl::StatusOr<HandlePtr> Dispatcher::IssueTransfer(const TensorHandle& tensor,
                                                    const DeviceInfo& from,
                                                    const DeviceInfo& to,
                                                    TensorHandle* mirror_of) {
  {
    // A new link must dial now, not once the source has room.
    Sender sender(*this);
    MutexLock lock(mu_);
    LinkTo(to.worker, sender);
  }
  HandlePtr dead_mirror;
  Sender sender(*this);
  MutexLock lock(mu_);
  const bool local = from.worker == to.worker;
  FARHAND_ASSIGN_OR_RETURN(const LinkPtr source, LinkOf(from.worker, tensor));
  const LinkPtr target = links_[to.worker];
  const std::array<Need, 2> needs = {
      {{source, local ? Credit() : Credit::ForSend()},
       {target,
        local ? Credit::ForOp(1) : Credit::ForReceive(tensor.spec().bytes()),
        1}}};
  const absl::Status room = WaitForRoom(needs, absl::InfiniteFuture());
  if (!room.ok()) return TransferError(*source, *target, room);
  if (HandlePtr mirror = mirror_of != nullptr
                             ? mirror_of->FindMirror(*target->places[to.index])
                             : nullptr)
    return mirror;
  Take(needs);

  HandlePtr copy;
  if (local) {
    const uint64_t op_id = ++last_op_id_;
    target->batches.Append(v1::COPY, {op_id, tensor.id().word(), to.index});
    copy = NewOwned(*target, to, op_id, tensor.spec());
  } else {
    if (!source->partners.contains(target->slot)) {
      Introduce(*source, *target);
      Introduce(*target, *source);
    }
    copy = AppendReceive(*target, to, tensor.spec(), source->slot);
    source->batches.Append(v1::SEND,
                           {tensor.id().word(), target->slot, copy->id().op()});
  }
  if (mirror_of != nullptr) dead_mirror = mirror_of->SetMirror(copy);
  sender.SendSoon(source);
  sender.SendSoon(target);
  return copy;
}

HandlePtr Dispatcher::AppendReceive(Link& link, const DeviceInfo& device,
                                    TensorSpec spec, uint64_t source) {
  const uint64_t op_id = ++last_op_id_;
  link.batches.Append(
      v1::RECEIVE,
      {op_id, source, device.index, static_cast<uint64_t>(spec.dtype)},
      {reinterpret_cast<const uint64_t*>(spec.shape.data()),
       spec.shape.size()});
  return NewOwned(link, device, op_id, std::move(spec));
}

HandlePtr Dispatcher::NewOwned(const Link& link, const DeviceInfo& device,
                               uint64_t op_id, TensorSpec spec) {
  auto handle = std::make_shared<TensorHandle>(HandleId(op_id), std::move(spec),
                                               link.places[device.index]);
  handles_->Add(handle).IgnoreError();  // As for an op.
  return Own(device.worker, std::move(handle));
}

HandlePtr Dispatcher::Own(int worker, HandlePtr handle) {
  TensorHandle* const pointer = handle.get();
  return HandlePtr(std::make_shared<Ownership>(shared_from_this(), worker,
                                               std::move(handle)),
                   pointer);
}

HandlePtr Dispatcher::FindMirror(const TensorHandle& handle,
                                 const DeviceInfo& device) {
  MutexLock lock(mu_);
  return handle.FindMirror(*links_[device.worker]->places[device.index]);
}

// ---- Ending things ----

void Dispatcher::Release(int worker, TensorHandle& handle) {
  handle.DropMirrors();
  // It is gone already if it was given up, or the session is closed.
  if (!handles_->Delete(handle.id()).ok()) return;
  Sender sender(*this);
  MutexLock lock(mu_);
  const LinkPtr& link = links_[worker];
  if (!link->alive() || !link->Holds(handle)) return;
  --link->handles;
  link->batches.Append(v1::RELEASE, {handle.id().word()});
  sender.SendSoon(link);
}

void Dispatcher::AbortUpload(const DeviceInfo& device,
                             const TensorHandle& handle,
                             const absl::Status& error) {
  Sender sender(*this);
  MutexLock lock(mu_);
  if (const auto link = LinkOf(device.worker, handle); link.ok())
    AbortReceive(*link, handle.id().op(), error, sender);
}

void Dispatcher::AbortReceive(const LinkPtr& link, uint64_t receive,
                              const absl::Status& error, Sender& sender) {
  if (!link->alive()) return;
  v1::Delivery delivery;
  delivery.set_receive(receive);
  EncodeError(error, delivery.mutable_error());
  link->batches.Add(std::move(delivery));
  sender.SendSoon(link);
}

void Dispatcher::EndSend(const LinkPtr& link, uint64_t receive,
                         Sender& sender) {
  if (!link->alive()) return;
  link->batches.Append(v1::END_SEND, {receive});
  sender.SendSoon(link);
}

// ---- Asking ----

absl::Status Dispatcher::Watch(const DeviceInfo& device,
                               const TensorHandle& handle) {
  Sender sender(*this);
  MutexLock lock(mu_);
  FARHAND_ASSIGN_OR_RETURN(const LinkPtr link, LinkOf(device.worker, handle));
  if (device.is_gpu) FARHAND_RETURN_IF_ERROR(link->gpu_fault);
  if (handle.pending() &&
      link->outstanding.watches.insert(handle.id()).second) {
    link->batches.Append(v1::WATCH, {handle.id().word()});
    sender.Flush(link);
  }
  return absl::OkStatus();
}

absl::StatusOr<AnswerPtr> Dispatcher::AskForData(const DeviceInfo& device,
                                                 const TensorHandle& handle) {
  Sender sender(*this);
  MutexLock lock(mu_);
  FARHAND_ASSIGN_OR_RETURN(const LinkPtr link, LinkOf(device.worker, handle));
  const uint64_t token = handle.id().word();
  AnswerPtr& answer = link->outstanding.questions[token];
  if (answer == nullptr) {
    answer = std::make_shared<Future<v1::Answer>>();
    link->batches.Append(v1::FETCH, {handle.id().word(), token});
    sender.Flush(link);
  }
  return answer;
}

absl::StatusOr<AnswerPtr> Dispatcher::AskForStats(const WorkerInfo& worker) {
  Sender sender(*this);
  MutexLock lock(mu_);
  const LinkPtr& link = LinkTo(worker.index, sender);
  FARHAND_RETURN_IF_ERROR(link->status());
  const uint64_t token = HandleId(++last_op_id_).word();  // No fetch has it.
  link->batches.Append(v1::STATS, {token});
  sender.Flush(link);
  return link->outstanding.questions[token] =
             std::make_shared<Future<v1::Answer>>();
}

bool Dispatcher::HasLiveLink(const WorkerInfo& worker) {
  MutexLock lock(mu_);
  return links_[worker.index]->alive();
}

// ---- Sending ----

void Dispatcher::SendDue(Link& link) {
  while (true) {
    std::optional<v1::RunRequest> batch;
    {
      MutexLock lock(mu_);
      batch = link.batches.TakeDue();
      link.sending = batch.has_value();
    }
    if (!batch.has_value()) return;
    link.stream->Send(*std::move(batch));
  }
}

void Dispatcher::SendDelegated(const LinkPtr& link) {
  Sender sender(*this);
  MutexLock lock(mu_);
  link->delegated = false;
  sender.SendNow(link);
}

}  // namespace farhand::internal
