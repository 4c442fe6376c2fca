#include "worker/context/session_handles.h"

#include "base/status_macros.h"

namespace farhand::internal {

absl::StatusOr<HandlePtr> SessionHandles::Find(HandleId id) const {
  absl::StatusOr<HandlePtr> handle = table_->Get(id);
  if (handle.ok() || id.output() == 0) return handle;
  const auto refused = refused_ops_.find(id.op());
  if (refused == refused_ops_.end()) return handle;
  return TensorHandle::Failed(id, refused->second);
}

absl::Status SessionHandles::Release(HandleId id) {
  FARHAND_RETURN_IF_ERROR(table_->Delete(id));
  executor_.Released(id);
  return absl::OkStatus();
}

absl::Status SessionHandles::RefuseOp(uint64_t op_id, Credit credit,
                                      const absl::Status& error) {
  constexpr size_t kMostRemembered = 1 << 16;
  executor_.Skip(credit);
  if (refused_ops_.size() == kMostRemembered)
    refused_ops_.erase(refused_ops_.begin());
  refused_ops_.emplace(op_id, error);
  return table_->Add(TensorHandle::Failed(HandleId(op_id), error));
}

void SessionHandles::FailCopy(TensorHandle& copy, const absl::Status& error,
                              uint64_t source) {
  copy.Fail(error);
  replier_.Outcome(copy.id(), error, source);
}

absl::Status SessionHandles::RefuseCopy(uint64_t op_id, Credit credit,
                                        const absl::Status& error,
                                        uint64_t source) {
  executor_.Skip(credit);
  replier_.Outcome(HandleId(op_id), error, source);
  return table_->Add(TensorHandle::Failed(HandleId(op_id), error));
}

}  // namespace farhand::internal
