#ifndef FARHAND_CLIENT_STREAM_TRANSACTION_H_
#define FARHAND_CLIENT_STREAM_TRANSACTION_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "client/stream/dispatcher.h"

namespace farhand::internal {

// One atomic step on a session's op streams. It holds the Dispatcher's mutex
// while it lives. When it ends it unlocks, and then sends what was appended.
//
//   Transaction transaction(dispatcher);
//   Link& link = transaction.LinkTo(device.worker);
//   FARHAND_RETURN_IF_ERROR(transaction.Reserve({{link, credit}}, deadline));
//   const uint64_t op_id = transaction.MintOpId();
//   transaction.Batch(link).Append(v1::OP, {slot, op_id}, inputs);
//
// There is no rollback, so do all that can fail before appending. Reserve
// first, for all the links that the step needs, and never wait after
// minting an id. Then every worker sees the session's entries in one global
// order, in which an entry depends only on earlier ones. That is why transfers
// between workers cannot deadlock, whichever threads issue them.
//
// Within a transaction, do not resolve a future or drop the last reference to
// an owning handle: both run code that starts another transaction.
class Transaction {
 public:
  // What a step needs of one link.
  struct Need {
    Link& link;
    Credit credit;
    int64_t new_handles = 0;
  };

  explicit Transaction(Dispatcher& dispatcher);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  // ---- Links. A reference stays valid until the transaction ends, unless
  // WaitForChange() comes in between ----

  LinkSet& links() { return dispatcher_.links_; }

  // Opens a link to `worker`. It dials once the transaction has ended.
  const LinkPtr& OpenLink(const WorkerPtr& worker);

  // The worker's link, by WorkerInfo::index. If that was lost, opens a new one,
  // unless the worker has left the session.
  Link& LinkTo(int worker) {
    Link& link = links().Latest(worker);
    return link.alive() || link.retired() ? link : Reopen(link);
  }

  // The link that holds `handle`, or the reason that the link was lost.
  absl::StatusOr<Link*> LinkOf(int worker, const TensorHandle& handle);

  // ---- Waiting. These release the mutex meanwhile, and also end at the
  // thread's DeadlineScope and CancelScope ----

  // Waits until the window of each link has room for its need. Fails if a link
  // is lost, or would have too many handles.
  absl::Status AwaitRoom(absl::Span<const Need> needs, absl::Time deadline);
  // The same, and then takes that room.
  absl::Status Reserve(absl::Span<const Need> needs, absl::Time deadline);
  absl::Status AwaitWelcome(Link& link, absl::Time deadline);

  // Sleeps until a transaction calls SignalChange(), and returns false if the
  // deadline comes first. No scope ends this wait.
  bool WaitForChange(absl::Time deadline);
  void SignalChange() { dispatcher_.link_changed_.SignalAll(); }

  // ---- Issuing ----

  // Op ids rise through the session, across all workers, and are never reused.
  uint64_t MintOpId() { return ++dispatcher_.last_op_id_; }
  // For an entry that gets an answer. A fetch uses its tensor's id as the
  // token, so other tokens use up an op id to differ from all of those.
  uint64_t MintToken() { return HandleId(MintOpId()).word(); }

  // The queue to append the link's entries to. They are sent soon after the
  // transaction, from the callback pool. A message costs far more than waking
  // the pool, and by the time that it wakes, the rest of a burst such as "op,
  // release, fetch" has joined the batch.
  //
  // The link must be alive, or else the caller must own a reference to it.
  BatchQueue& Batch(Link& link) {
    if (appended_.empty() || appended_.back() != &link)
      appended_.push_back(&link);
    return link.batches_;
  }

  // Has this thread send the link's due batches when the transaction ends.
  void SendNow(Link& link);
  // The same, with all that has been appended. Use it before waiting for a
  // reply.
  void Flush(Link& link);

  // Keeps `object` alive until the mutex has been released.
  void DropAfterwards(std::shared_ptr<const void> object);

 private:
  using Links = absl::InlinedVector<LinkPtr, 1>;

  Link& Reopen(Link& lost);
  // `name` is what a profile calls the wait.
  absl::Status WaitOrCancel(std::string_view name, absl::Time deadline);

  Dispatcher& dispatcher_;
  absl::InlinedVector<Link*, 2> appended_;
  Links opened_;
  Links to_send_now_;
  std::vector<std::shared_ptr<const void>> to_drop_;
  // It lasts until the mutex has been released.
  std::unique_ptr<LoggedWait> wait_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_TRANSACTION_H_
