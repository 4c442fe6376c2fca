#ifndef FARHAND_REMOTE_MGR_REMOTE_MGR_H_
#define FARHAND_REMOTE_MGR_REMOTE_MGR_H_

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "base/mutex.h"
#include "proto/worker.pb.h"
#include "remote_mgr/handle_id.h"
#include "remote_mgr/tensor_handle.h"

namespace farhand::internal {

// One session's table of handles, in the client or on a worker. Thread-safe;
// readers share the mutex.
//
// The mutex is never held while waiting for a handle, not even shared. If it
// were, thread A could sleep on pending handle H inside the lock while thread B
// needs the lock exclusively to add H before it can make H ready.
class RemoteMgr : public std::enable_shared_from_this<RemoteMgr> {
 public:
  static std::shared_ptr<RemoteMgr> Create();

  // Adds each handle under its id: all of them, or none if an id is taken.
  absl::Status AddOutputs(absl::Span<const HandlePtr> outputs)
      ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status Add(const HandlePtr& handle) { return AddOutputs({&handle, 1}); }

  // The reference is taken under the lock, so it cannot race with Delete().
  absl::StatusOr<HandlePtr> Get(HandleId id) const ABSL_LOCKS_EXCLUDED(mu_);

  // Removes a handle from the table. If it is pending, it stays so for those
  // who still hold it.
  absl::Status Delete(HandleId id) ABSL_LOCKS_EXCLUDED(mu_);

  // Chooses which copy of a tensor to use at `place`, and describes it: the
  // tensor's mirror there if it has one, and otherwise its home, `handle`
  // itself. With `wait_until`, first blocks until that copy is ready. Fails if
  // the copy has failed, or if the table has another handle under its id.
  absl::StatusOr<v1::RemoteHandle> Serialize(
      const HandlePtr& handle, const Place& place,
      std::optional<absl::Time> wait_until) ABSL_LOCKS_EXCLUDED(mu_);

  // The handle for what Serialize() described, here or in another process. On
  // the worker that has the tensor, that is its local handle. In the client, it
  // is a handle to a tensor that lives elsewhere, and owns nothing: dropping it
  // releases no memory, and holding it keeps none. Fails if the tensor has
  // failed, or if the description is of another worker or another run of it.
  absl::StatusOr<HandlePtr> Deserialize(
      const v1::RemoteHandle& serialized) const ABSL_LOCKS_EXCLUDED(mu_);

  // Empties the table. Pending handles, waiters and later calls all fail with
  // `reason`, which must not be OK. Only the first call counts.
  void Close(const absl::Status& reason) ABSL_LOCKS_EXCLUDED(mu_);

  int64_t size() const ABSL_LOCKS_EXCLUDED(mu_);
  std::vector<HandlePtr> All() const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  friend class RemoteMgrTestPeer;

  // Ids only rise, so a tree stays full and its busy end stays in the cache. A
  // hash table would take three times the memory as it grows.
  using Table = absl::btree_map<HandleId, HandlePtr>;

  RemoteMgr() = default;

  absl::StatusOr<RemoteAddress> WaitForAddress(const HandlePtr& handle,
                                               absl::Time deadline)
      ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status Missing(HandleId id) const ABSL_SHARED_LOCKS_REQUIRED(mu_);

  mutable Mutex mu_;
  Table handles_ ABSL_GUARDED_BY(mu_);
  // What threads are waiting for. Close() must reach these too, since they need
  // not be in the table.
  std::list<HandlePtr> awaited_ ABSL_GUARDED_BY(mu_);
  absl::Status closed_ ABSL_GUARDED_BY(mu_);
};

}  // namespace farhand::internal

#endif  // FARHAND_REMOTE_MGR_REMOTE_MGR_H_
