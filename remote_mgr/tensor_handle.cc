#include "remote_mgr/tensor_handle.h"

#include "base/status_macros.h"

namespace farhand::internal {

HandlePtr TensorHandle::Failed(HandleId id, absl::Status error) {
  auto handle = std::make_shared<TensorHandle>(id, TensorSpec{.shape = {0}},
                                               std::make_shared<Place>());
  handle->Fail(std::move(error));
  return handle;
}

RemoteAddress TensorHandle::address() const {
  const RemoteAddress* const reported = ResolvedTo<RemoteAddress>();
  return reported != nullptr
             ? *reported
             : RemoteAddress{place_->worker, place_->incarnation, id_};
}

absl::StatusOr<RemoteAddress> TensorHandle::WaitForAddress(
    absl::Time deadline) {
  FARHAND_RETURN_IF_ERROR(content_.Wait(deadline));
  return address();
}

HandlePtr TensorHandle::FindMirror(const Place& place) const {
  ReaderMutexLock lock(mu_);
  for (const HandlePtr& mirror : mirrors_) {
    if (mirror->place()->SameDevice(place) &&
        mirror->place()->incarnation == place.incarnation &&
        mirror->status().ok()) {
      return mirror;
    }
  }
  return nullptr;
}

HandlePtr TensorHandle::SetMirror(HandlePtr mirror) {
  MutexLock lock(mu_);
  for (HandlePtr& old : mirrors_) {
    if (old->place()->SameDevice(*mirror->place()))
      return std::exchange(old, std::move(mirror));
  }
  mirrors_.push_front(std::move(mirror));
  return nullptr;
}

void TensorHandle::DropMirrors() {
  std::forward_list<HandlePtr> dropped;
  MutexLock lock(mu_);  // Released before `dropped` goes.
  dropped.swap(mirrors_);
}

}  // namespace farhand::internal
