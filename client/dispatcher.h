#ifndef FARHAND_CLIENT_DISPATCHER_H_
#define FARHAND_CLIENT_DISPATCHER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/mutex.h"
#include "base/thread_pool.h"
#include "client/link.h"
#include "client/relay.h"
#include "client/topology.h"
#include "remote_mgr/remote_mgr.h"

namespace farhand::internal {

// Makes an op the next value of its first input. See v1::WRITE.
struct WriteOptions {
  uint64_t token = 0;
  bool forgets_refusal = false;
  // If so, the first input must never be used again.
  bool gives_up_input = false;
};

// A session's op streams. Thread-safe; own it through a shared_ptr.
//
// One mutex covers them all. A call first waits until every window that it
// needs has room, and then, without blocking again, mints its id and appends
// its entries. So all streams agree on one order, in which each entry depends
// only on earlier ones, and no two threads can each hold what the other waits
// for.
//
// The handles that it returns are owning: the last reference releases the
// tensor on its worker. When a link is lost, all of its handles fail, and the
// next call that needs that worker opens a new link without waiting for it.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  using Handles = absl::InlinedVector<HandlePtr, 1>;
  using BulkAttempt = std::function<Canceller(const Endpoint&, CallDone)>;

  // `hello` has the fields that are the same for every worker.
  Dispatcher(v1::Hello hello, std::shared_ptr<PolledQueue> queue,
             std::shared_ptr<ThreadPool> callbacks);

  RemoteMgr& handles() const { return *handles_; }

  // ---- Links; these block (dispatcher_links.cc) ----

  // Opens a link to each, and waits until all have welcomed it.
  absl::Status AddWorkers(absl::Span<const WorkerPtr> workers,
                          absl::Time deadline) ABSL_LOCKS_EXCLUDED(mu_);

  // Fails the workers' handles and all later use with `reason`, and gives the
  // workers a moment to free the tensors.
  void RemoveWorkers(absl::Span<const WorkerPtr> workers,
                     const absl::Status& reason) ABSL_LOCKS_EXCLUDED(mu_);
  // The same for every worker.
  void Close() ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status CheckOpen() ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    return closed_;
  }

  // ---- These wait for room in the window, and for nothing else ----

  // The inputs must be on `device`. `write` is null for an ordinary op.
  absl::StatusOr<Handles> IssueOp(const DeviceInfo& device,
                                  const SignatureKey& signature,
                                  absl::Span<const TensorHandle* const> inputs,
                                  OutputSpecs& outputs, absl::Time deadline,
                                  const WriteOptions* write)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Returns once an op on `device` would not have to wait.
  absl::Status AwaitRoom(const DeviceInfo& device) ABSL_LOCKS_EXCLUDED(mu_);

  // Without `data`, the caller must follow up with a Write or AbortUpload().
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

  // Null unless `handle` has a usable mirror on `device`.
  HandlePtr FindMirror(const TensorHandle& handle, const DeviceInfo& device)
      ABSL_LOCKS_EXCLUDED(mu_);

  void AbortUpload(const DeviceInfo& device, const TensorHandle& handle,
                   const absl::Status& error) ABSL_LOCKS_EXCLUDED(mu_);

  // Sees to it that `handle` gets confirmed or failed.
  absl::Status Watch(const DeviceInfo& device, const TensorHandle& handle)
      ABSL_LOCKS_EXCLUDED(mu_);

  // For a small tensor's bytes. Callers share a question that is still open.
  absl::StatusOr<AnswerPtr> AskForData(const DeviceInfo& device,
                                       const TensorHandle& handle)
      ABSL_LOCKS_EXCLUDED(mu_);
  // Answered once all that was issued to the worker has finished.
  absl::StatusOr<AnswerPtr> AskForStats(const WorkerInfo& worker)
      ABSL_LOCKS_EXCLUDED(mu_);
  bool HasLiveLink(const WorkerInfo& worker) ABSL_LOCKS_EXCLUDED(mu_);

  // ---- Names, files and custom ops (dispatcher_questions.cc) ----

  struct Inquiry {
    LinkPtr link;
    uint64_t token;
    AnswerPtr answer;
  };
  // Until the last reference goes, the worker keeps what its answer lists. That
  // also cancels a question that is unanswered.
  using InquiryPtr = std::shared_ptr<const Inquiry>;

  // `tensors` become the question's handles, and must be on that worker.
  absl::StatusOr<InquiryPtr> Ask(
      int worker, v1::Question question,
      absl::Span<const TensorHandle* const> tensors = {})
      ABSL_LOCKS_EXCLUDED(mu_);

  // A watched handle of one that the answer lists. It waits for room.
  absl::StatusOr<HandlePtr> IssueAttach(const Inquiry& inquiry, int index,
                                        const DeviceInfo& device,
                                        TensorSpec spec, absl::Time deadline)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Each link asks the same thing only once.
  absl::StatusOr<AnswerPtr> AskToInfer(int worker, const v1::Question& question)
      ABSL_LOCKS_EXCLUDED(mu_);

  // ---- Bulk data (dispatcher_bulk.cc) ----

  // Makes a call about `handle` beside the op stream, again after each break,
  // and blocks until it is over. It is cancelled at the deadline, and if the
  // link is lost. gRPC may take long to let go of a cancelled call, so
  // `attempt` must own what it uses.
  absl::Status RunBulkCall(const DeviceInfo& device, const TensorHandle& handle,
                           absl::Time deadline, BulkAttempt attempt)
      ABSL_LOCKS_EXCLUDED(mu_);

 private:
  class Ownership;
  class Sender;

  // What one call needs of one link.
  struct Need {
    const LinkPtr link;
    Credit credit;
    int64_t handles = 0;
  };

  // dispatcher.cc
  absl::Status WaitForRoom(absl::Span<const Need> needs, absl::Time deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  // Whether `handle` may be that of a refused write, which the next goes on
  // from.
  bool KeepsValue(const DeviceInfo& device, const TensorHandle& handle) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Take(absl::Span<const Need> needs) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  HandlePtr AppendReceive(Link& link, const DeviceInfo& device, TensorSpec spec,
                          uint64_t source) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  HandlePtr NewOwned(const Link& link, const DeviceInfo& device, uint64_t op_id,
                     TensorSpec spec);
  HandlePtr Own(int worker, HandlePtr handle);
  void Release(int worker, TensorHandle& handle) ABSL_LOCKS_EXCLUDED(mu_);
  void AbortReceive(const LinkPtr& link, uint64_t receive,
                    const absl::Status& error, Sender& sender)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void EndSend(const LinkPtr& link, uint64_t receive, Sender& sender)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  // Sends until nothing is due. The caller has claimed the sending.
  void SendDue(Link& link) ABSL_LOCKS_EXCLUDED(mu_);
  void SendDelegated(const LinkPtr& link) ABSL_LOCKS_EXCLUDED(mu_);

  // dispatcher_links.cc
  // The worker's link, which is a new one if the last was lost. With a handle:
  // the link that has it, or why that was lost.
  const LinkPtr& LinkTo(int worker, Sender& sender)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  absl::StatusOr<LinkPtr> LinkOf(int worker, const TensorHandle& handle)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  LinkPtr NewLink(const WorkerPtr& worker, const Link* last, Sender& sender)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  static void Introduce(Link& to, const Link& other);
  absl::Status AwaitWelcome(const Link& link, absl::Time deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  absl::Status AcceptWelcome(Link& link, const v1::Welcome& welcome,
                             Sender& sender) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void OnResponse(const LinkPtr& link, v1::RunResponse response)
      ABSL_LOCKS_EXCLUDED(mu_);
  void OnEnd(const LinkPtr& link, const absl::Status& status)
      ABSL_LOCKS_EXCLUDED(mu_);
  void Lose(const LinkPtr& link, const absl::Status& error)
      ABSL_LOCKS_EXCLUDED(mu_);
  static absl::Status TransferError(const Link& from, const Link& to,
                                    const absl::Status& cause);

  // dispatcher_questions.cc
  Inquiry AppendQuestion(const LinkPtr& link, v1::Question question)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Forget(const Inquiry& inquiry) ABSL_LOCKS_EXCLUDED(mu_);

  // dispatcher_bulk.cc
  Endpoint EndpointOf(const Link& link) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  // Retries `attempt`, which is cancelled if any of `links` is lost.
  Canceller StartBulkCall(std::vector<LinkPtr> links, Attempt attempt,
                          StatusCallback done) ABSL_LOCKS_EXCLUDED(mu_);
  void Relay(const LinkPtr& from, v1::SendFailure failure)
      ABSL_LOCKS_EXCLUDED(mu_);

  const v1::Hello hello_;
  const std::shared_ptr<PolledQueue> queue_;
  const std::shared_ptr<ThreadPool> callbacks_;
  const std::shared_ptr<RemoteMgr> handles_ = RemoteMgr::Create();
  const std::shared_ptr<Relays> relays_;

  Mutex mu_;
  CondVar link_changed_;
  // Each worker's latest, by WorkerInfo::index.
  std::vector<LinkPtr> links_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<uint32_t, LinkPtr> live_by_slot_ ABSL_GUARDED_BY(mu_);
  uint32_t last_slot_ ABSL_GUARDED_BY(mu_) = 0;
  uint64_t last_op_id_ ABSL_GUARDED_BY(mu_) = 0;
  absl::Status closed_ ABSL_GUARDED_BY(mu_);
  bool warned_of_relay_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_DISPATCHER_H_
