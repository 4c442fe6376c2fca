#include "remote_mgr/remote_mgr.h"

#include <utility>

#include "base/errors.h"

namespace farhand::internal {

std::shared_ptr<RemoteMgr> RemoteMgr::Create() {
  return std::shared_ptr<RemoteMgr>(new RemoteMgr());
}

absl::Status RemoteMgr::AddOutputs(absl::Span<const HandlePtr> outputs) {
  MutexLock lock(mu_);
  FARHAND_RETURN_IF_ERROR(closed_);
  for (size_t i = 0; i < outputs.size(); ++i) {
    // Ids rise, so the hint spares a search.
    const size_t size = handles_.size();
    handles_.try_emplace(handles_.end(), outputs[i]->id(), outputs[i]);
    if (handles_.size() > size) continue;
    // The caller holds these too, so none is freed under the lock.
    for (const HandlePtr& added : outputs.first(i)) handles_.erase(added->id());
    return absl::AlreadyExistsError(
        absl::StrCat("handle ", outputs[i]->id(), " already exists"));
  }
  return absl::OkStatus();
}

absl::StatusOr<HandlePtr> RemoteMgr::Get(HandleId id) const {
  ReaderMutexLock lock(mu_);
  const auto found = handles_.find(id);
  if (found == handles_.end()) return Missing(id);
  return found->second;
}

absl::Status RemoteMgr::Delete(HandleId id) {
  HandlePtr deleted;
  MutexLock lock(mu_);  // Released before `deleted` goes.
  const auto found = handles_.find(id);
  if (found == handles_.end()) return Missing(id);
  deleted = std::move(found->second);
  handles_.erase(found);
  return absl::OkStatus();
}

absl::StatusOr<v1::RemoteHandle> RemoteMgr::Serialize(
    const HandlePtr& handle, const Place& place,
    std::optional<absl::Time> wait_until) {
  // The table's owner may let go of it during the wait.
  const std::shared_ptr<RemoteMgr> keep_alive = shared_from_this();
  HandlePtr chosen = handle->FindMirror(place);
  if (chosen == nullptr) chosen = handle;

  FARHAND_ASSIGN_OR_RETURN(RemoteAddress address,
                           wait_until.has_value()
                               ? WaitForAddress(chosen, *wait_until)
                               : chosen->address());
  FARHAND_RETURN_IF_ERROR(chosen->status());

  // Only now, with the wait over, is the table consulted.
  FARHAND_ASSIGN_OR_RETURN(const HandlePtr listed, Get(address.id));
  if (listed != chosen) {
    return absl::FailedPreconditionError(
        absl::StrCat("id ", address.id, " belongs to another handle"));
  }

  v1::RemoteHandle serialized;
  serialized.set_task_name(std::move(address.worker));
  serialized.set_incarnation(address.incarnation);
  serialized.set_device(chosen->place()->device);
  serialized.set_handle(address.id.word());
  serialized.set_dtype(static_cast<uint32_t>(chosen->spec().dtype));
  serialized.mutable_shape()->Add(chosen->spec().shape.begin(),
                                  chosen->spec().shape.end());
  return serialized;
}

absl::StatusOr<RemoteAddress> RemoteMgr::WaitForAddress(const HandlePtr& handle,
                                                        absl::Time deadline) {
  // Checked before locking, since a caller that held the table's own mutex
  // would deadlock right there, and never reach the check inside the wait.
  CheckMayWait();
  std::list<HandlePtr>::iterator entry;
  {
    MutexLock lock(mu_);
    FARHAND_RETURN_IF_ERROR(closed_);
    entry = awaited_.insert(awaited_.end(), handle);
  }
  absl::StatusOr<RemoteAddress> address = handle->WaitForAddress(deadline);
  MutexLock lock(mu_);
  awaited_.erase(entry);
  return address;
}

absl::StatusOr<HandlePtr> RemoteMgr::Deserialize(
    const v1::RemoteHandle& serialized) const {
  const HandleId id = HandleId::FromWord(serialized.handle());
  FARHAND_ASSIGN_OR_RETURN(HandlePtr handle, Get(id));
  // A refused op has no address, and its error says more than a mismatch would.
  FARHAND_RETURN_IF_ERROR(handle->status());
  if (handle->address() !=
      RemoteAddress{serialized.task_name(), serialized.incarnation(), id}) {
    return absl::FailedPreconditionError(
        absl::StrCat("handle ", id, " of ", Quote(serialized.task_name()),
                     " is from another worker, or from another run of it"));
  }
  return handle;
}

void RemoteMgr::Close(const absl::Status& reason) {
  Table handles;
  std::list<HandlePtr> awaited;
  {
    MutexLock lock(mu_);
    if (!closed_.ok()) return;
    closed_ = reason;
    handles.swap(handles_);
    awaited = awaited_;
  }
  for (const auto& [id, handle] : handles) handle->Fail(reason);
  for (const HandlePtr& handle : awaited) handle->Fail(reason);
}

int64_t RemoteMgr::size() const {
  ReaderMutexLock lock(mu_);
  return std::ssize(handles_);
}

std::vector<HandlePtr> RemoteMgr::All() const {
  std::vector<HandlePtr> all;
  ReaderMutexLock lock(mu_);
  all.reserve(handles_.size());
  for (const auto& [id, handle] : handles_) all.push_back(handle);
  return all;
}

absl::Status RemoteMgr::Missing(HandleId id) const {
  return closed_.ok()
             ? absl::NotFoundError(absl::StrCat("there is no handle ", id))
             : closed_;
}

}  // namespace farhand::internal
