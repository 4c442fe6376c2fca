#ifndef FARHAND_WORKER_CONTEXT_SESSION_HANDLES_H_
#define FARHAND_WORKER_CONTEXT_SESSION_HANDLES_H_

#include <cstdint>
#include <memory>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "remote_mgr/remote_mgr.h"
#include "worker/context/replier.h"
#include "worker/execution/executor.h"

namespace farhand::internal {

// One session's handles on a worker: its RemoteMgr, and the rules for entries
// that fail. An entry that cannot run still gets a handle, a failed one,
// because the client has already issued later entries that name it. Use it on
// the session's strand.
class SessionHandles {
 public:
  SessionHandles(Executor& executor, Replier& replier)
      : executor_(executor), replier_(replier) {}

  // Unlike the rest of this class, the table is thread-safe.
  RemoteMgr& table() const { return *table_; }

  // The handle with this id. For any output of a refused op, it is a handle
  // that has failed with the op's error.
  absl::StatusOr<HandlePtr> Find(HandleId id) const;

  // Removes the handle, and cancels its task if nothing else needs the result.
  absl::Status Release(HandleId id);

  // Records an op whose dtype and shape rule could not be applied. Without the
  // rule, the number of outputs is unknown, so only the first enters the table.
  absl::Status RefuseOp(uint64_t op_id, Credit credit,
                        const absl::Status& error);

  // Fails the result of a RECEIVE or COPY entry, and tells the client at once.
  // The client then stops using it as a mirror, and ends the matching send on
  // the peer in slot `source`.
  void FailCopy(TensorHandle& copy, const absl::Status& error,
                uint64_t source = kClientSlot);

  // Like FailCopy(), for a RECEIVE, COPY or ATTACH entry that is so wrong that
  // it gets no task.
  absl::Status RefuseCopy(uint64_t op_id, Credit credit,
                          const absl::Status& error,
                          uint64_t source = kClientSlot);

 private:
  Executor& executor_;
  Replier& replier_;
  const std::shared_ptr<RemoteMgr> table_ = RemoteMgr::Create();
  // The errors of the most recent refused ops, by op id.
  absl::btree_map<uint64_t, absl::Status> refused_ops_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CONTEXT_SESSION_HANDLES_H_
