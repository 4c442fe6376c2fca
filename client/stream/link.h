#ifndef FARHAND_CLIENT_STREAM_LINK_H_
#define FARHAND_CLIENT_STREAM_LINK_H_

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "base/future.h"
#include "base/stopwatch.h"
#include "client/stream/awaited_replies.h"
#include "client/stream/batch_queue.h"
#include "client/stream/op_stream.h"
#include "client/stream/topology.h"
#include "remote_mgr/tensor_handle.h"
#include "worker_cache/bulk/link_gauge.h"

namespace farhand::internal {

// The limits and abilities that a worker states in its Welcome.
struct Terms {
  absl::Duration lease;
  uint32_t version = kMinProtocolVersion;
  Credit window = kWindow;
  int64_t max_handles = std::numeric_limits<int64_t>::max();
  std::string release;
  std::string peer_address;  // Where other workers reach this one.
  // Ops that this client has, and the worker is too old for.
  absl::flat_hash_set<const OpDef*> missing_ops;
  absl::Status no_torch;  // Why the session may not use PyTorch there.
};

// What a call beside the op stream needs to reach a session on a worker.
struct Endpoint {
  std::shared_ptr<WorkerInterface> calls;
  v1::SessionRef session;
  std::shared_ptr<LinkGauge> gauge;  // See Route::gauge.
};

// The client's end of one session on one run of one worker.
//
//   opened -> welcomed -> lost
//
// Entries can be appended before the worker's Welcome has come. A link that is
// lost is never used again: its tensors have failed, and the worker gets a new
// link. A broken connection does not lose a link; its OpStream dials again.
//
// Any thread may call the first group of methods. Call the rest only within a
// Transaction. Own it through a shared_ptr.
class Link : public std::enable_shared_from_this<Link> {
 public:
  // `predecessor` is the worker's lost link, or null. Until the Welcome comes,
  // this link goes by the predecessor's terms.
  Link(WorkerPtr worker, uint32_t slot, const Link* predecessor);

  // Call once, before any other thread sees the link. `hello` has the fields
  // that are the same for all workers. The stream is not started.
  void CreateStream(v1::Hello hello, std::shared_ptr<PolledQueue> queue,
                    SinkPtr<v1::RunResponse> replies);

  // ---- From any thread ----

  const WorkerInfo& worker() const { return *worker_; }
  const WorkerPtr& shared_worker() const { return worker_; }
  // The number by which the session's other workers know this link.
  uint32_t slot() const { return slot_; }
  OpStream& stream() const { return *stream_; }
  const std::shared_ptr<Place>& place(const DeviceInfo& device) const {
    return places_[device.index];
  }

  bool alive() const { return !lost_->resolved(); }
  // OK while it is alive, and afterwards the reason that it was lost.
  absl::Status status() const {
    return alive() ? absl::OkStatus() : lost_->result().status();
  }
  // Whether the link is alive and `handle` was made through it.
  bool Holds(const TensorHandle& handle) const {
    return alive() && handle.place()->lost == lost_;
  }
  // The address of a tensor that the worker has reported ready.
  RemoteAddress AddressOf(HandleId id) const;

  // ---- The life of the link ----

  // Whether its Hello did.
  bool asked_for_profile() const { return asked_for_profile_; }
  bool welcomed() const { return session_.has_value(); }
  // Takes over the worker's terms. Fails if it speaks no version of ours.
  absl::Status AcceptWelcome(const v1::Welcome& welcome);
  const Terms& terms() const { return terms_; }
  Endpoint endpoint() const;

  // Fails every tensor of the link. Returns false if it was lost already.
  bool MarkLost(const absl::Status& error) { return lost_->Finish(error); }

  // Notes that the worker has left the session, so no link follows this one.
  void Retire() { retired_ = true; }
  bool retired() const { return retired_; }

  void MarkStreamEnded() { stream_ended_ = true; }
  bool stream_ended() const { return stream_ended_; }

  // Takes in the acknowledgement, the returned credit, and any fault of a GPU
  // or the PyTorch engine.
  void NoteProgress(const v1::RunResponse& response);
  const absl::Status& gpu_fault() const { return gpu_fault_; }
  // OK unless the storage is known to have been lost with its engine.
  absl::Status CheckEngineHas(HandleId storage) const {
    return storage.op() <= engine_lost_up_to_ ? engine_loss_ : absl::OkStatus();
  }

  // ---- The window, which bounds unfinished work, and the handle limit ----

  bool HasRoomFor(Credit credit) const {
    return (issued_ - finished_ + credit).FitsIn(terms_.window);
  }
  absl::Status CheckHandleLimit(int64_t new_handles) const;
  void Take(Credit credit, int64_t new_handles) {
    issued_ = issued_ + credit;
    handles_ += new_handles;
  }
  void ReturnHandle() { --handles_; }

  // ---- Partners: the links that this one has traded tensors with ----

  const absl::flat_hash_set<uint32_t>& partners() const { return partners_; }
  // Makes `other` a partner, and returns the message that tells this link's
  // worker where to find it.
  v1::Peer Introduce(const Link& other);
  void RemovePartner(uint32_t slot) { partners_.erase(slot); }

  // ---- Replies ----

  AwaitedReplies& awaited() { return awaited_; }

  // The worker's answer to a question about a custom op's outputs, or null if
  // this link has not asked it, in which case the caller may fill it in.
  AnswerPtr& CachedInference(const std::string& serialized_question);

  // A warning that waits until this worker is heard from again. If it never is,
  // the worker is dead, and a warning about its address would mislead.
  void DeferWarning(std::string text) { deferred_warning_ = std::move(text); }
  std::string TakeDeferredWarning() {
    return std::exchange(deferred_warning_, {});
  }

 private:
  // Only these two touch the batches, so that whatever is appended gets sent.
  friend class Transaction;
  friend class Dispatcher;

  const WorkerPtr worker_;
  const uint32_t slot_;
  // Only ever fails. Nothing may listen to it, since it fails under the lock.
  const std::shared_ptr<Completion> lost_ = std::make_shared<Completion>();
  std::vector<std::shared_ptr<Place>> places_;  // By device index.
  std::shared_ptr<OpStream> stream_;

  Terms terms_;
  bool asked_for_profile_ = false;
  const Stopwatch age_;
  std::shared_ptr<LinkGauge> gauge_;
  std::optional<v1::SessionRef> session_;  // From the Welcome.
  // The session of an earlier link, which the worker can free at once.
  v1::SessionRef abandoned_session_;
  bool retired_ = false;
  bool stream_ended_ = false;
  absl::Status gpu_fault_;
  absl::Status engine_loss_;
  uint64_t engine_lost_up_to_ = 0;

  BatchQueue batches_;
  bool thread_is_sending_ = false;  // One at a time, to keep batches in order.
  bool send_is_scheduled_ = false;  // On the callback pool.

  Credit issued_;
  Credit finished_;
  int64_t handles_ = 0;

  absl::flat_hash_set<uint32_t> partners_;  // Their slots.
  AwaitedReplies awaited_;
  absl::flat_hash_map<std::string, AnswerPtr> inferences_;
  std::string deferred_warning_;
};
using LinkPtr = std::shared_ptr<Link>;

// Words the failure of a transfer between two workers.
absl::Status TransferError(const Link& from, const Link& to,
                           const absl::Status& cause);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_LINK_H_
