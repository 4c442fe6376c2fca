#ifndef FARHAND_CLIENT_DISPATCHER_H_
#define FARHAND_CLIENT_DISPATCHER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/mutex.h"
#include "base/thread_pool.h"
#include "client/link.h"
#include "client/topology.h"
#include "remote_mgr/remote_mgr.h"

namespace farhand::internal {

// A session's op streams. Thread-safe.
//
// One mutex covers them all. A call first waits until every window that it
// needs has room, and then, without blocking again, mints its id and appends
// its entries. So all streams agree on one order, in which each entry depends
// only on earlier ones, and no two threads can each hold what the other waits
// for.
//
// The handles that it returns are owning: the last reference releases the
// tensor on its worker.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  using Handles = absl::InlinedVector<HandlePtr, 1>;
  using BulkDone = absl::AnyInvocable<void(absl::Status) &&>;
  using BulkCall = absl::FunctionRef<Canceller(
      WorkerInterface&, const v1::SessionRef&, BulkDone)>;

  // Opens a stream to each worker, and blocks until all have welcomed it.
  static absl::StatusOr<std::shared_ptr<Dispatcher>> Open(
      std::vector<WorkerInfo> workers, std::shared_ptr<ThreadPool> callbacks,
      absl::Time deadline);

  RemoteMgr& handles() const { return *handles_; }

  // ---- These wait for room in the window, and for nothing else ----

  // The inputs must be on `device`.
  absl::StatusOr<Handles> IssueOp(const DeviceInfo& device,
                                  const SignatureKey& signature,
                                  absl::Span<const uint64_t> inputs,
                                  OutputSpecs& outputs, absl::Time deadline)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Without `data`, the caller must follow up with a Write or AbortReceive().
  absl::StatusOr<HandlePtr> IssueUpload(const DeviceInfo& device,
                                        TensorSpec spec,
                                        std::optional<std::string> data,
                                        absl::Time deadline)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Copies a row-major tensor to another device. With `mirror_of`, the copy
  // becomes that handle's mirror, unless another thread has just made one.
  absl::StatusOr<HandlePtr> IssueTransfer(const TensorHandle& tensor,
                                          const DeviceInfo& from,
                                          const DeviceInfo& to,
                                          TensorHandle* mirror_of)
      ABSL_LOCKS_EXCLUDED(mu_);

  // ---- These need no room, and do not wait ----

  void AbortReceive(int worker, uint64_t receive, const absl::Status& error)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Sees to it that `handle` gets confirmed or failed.
  absl::Status Watch(const DeviceInfo& device, const TensorHandle& handle)
      ABSL_LOCKS_EXCLUDED(mu_);

  // The first asks for a small tensor's bytes.
  AnswerPtr AskForData(int worker, HandleId handle) {
    return Ask(worker, handle);
  }
  AnswerPtr AskForStats(int worker) { return Ask(worker, std::nullopt); }

  // ---- These block ----

  // Starts a call beside the op stream and waits for its end. It is cancelled
  // at the deadline, and if the link fails.
  absl::Status RunBulkCall(int worker, absl::Time deadline, BulkCall start)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Fails everything, and gives the workers a moment to free the tensors.
  void Close() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  class Ownership;
  class Sender;

  Dispatcher(std::vector<WorkerInfo> workers,
             std::shared_ptr<ThreadPool> callbacks);

  absl::Status Greet(absl::Time deadline) ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status WaitForRoom(absl::Span<const std::pair<int, Credit>> needs,
                           absl::Time deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  HandlePtr AppendReceive(const DeviceInfo& device, TensorSpec spec,
                          uint64_t source) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  HandlePtr AppendSend(const TensorHandle& tensor, int from,
                       const DeviceInfo& to) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  HandlePtr AppendCopy(const TensorHandle& tensor, const DeviceInfo& to)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  HandlePtr NewOwned(const DeviceInfo& device, uint64_t op_id, TensorSpec spec);
  HandlePtr Own(int worker, HandlePtr handle);
  void Release(int worker, TensorHandle& handle) ABSL_LOCKS_EXCLUDED(mu_);
  AnswerPtr Ask(int worker, std::optional<HandleId> handle)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Sends until nothing is due. The caller has claimed the sending.
  void SendDue(int worker) ABSL_LOCKS_EXCLUDED(mu_);
  void SendDelegated(int worker) ABSL_LOCKS_EXCLUDED(mu_);

  void OnResponse(int worker, v1::RunResponse response)
      ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status AcceptWelcome(int worker, const v1::Welcome& welcome)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void OnEnd(int worker, const absl::Status& status) ABSL_LOCKS_EXCLUDED(mu_);
  void FailLink(int worker, const absl::Status& error) ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status TransferError(int from, int to, const absl::Status& cause) const;

  const std::vector<WorkerInfo> workers_;
  const std::shared_ptr<ThreadPool> callbacks_;
  const std::shared_ptr<RemoteMgr> handles_ = RemoteMgr::Create();

  Mutex mu_;
  CondVar link_changed_;
  std::vector<Link> links_ ABSL_GUARDED_BY(mu_);
  uint64_t last_op_id_ ABSL_GUARDED_BY(mu_) = 0;
  uint64_t last_token_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_DISPATCHER_H_
