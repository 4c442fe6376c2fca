#ifndef FARHAND_CLIENT_SENDER_H_
#define FARHAND_CLIENT_SENDER_H_

#include <utility>

#include "absl/container/inlined_vector.h"
#include "client/dispatcher.h"

namespace farhand::internal {

// Sees, at the end of its scope, that what was appended in it gets sent.
// Declare it before the lock, so that this happens after unlocking.
class Dispatcher::Sender {
 public:
  explicit Sender(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}
  ~Sender() {
    for (const LinkPtr& link : opened_) link->stream->Start();
    for (const LinkPtr& link : claimed_) dispatcher_.SendDue(*link);
    for (LinkPtr& link : delegated_) {
      dispatcher_.callbacks_->Schedule(
          [self = dispatcher_.shared_from_this(), link = std::move(link)] {
            self->SendDelegated(link);
          });
    }
  }

  void Open(const LinkPtr& link) { opened_.push_back(link); }

  // On this thread.
  void SendNow(const LinkPtr& link) {
    if (link->ClaimSending()) claimed_.push_back(link);
  }

  // On the callback pool. A message costs far more than waking that, and by the
  // time it wakes, the rest of a burst such as "op, release, fetch" has joined
  // the batch.
  void SendSoon(const LinkPtr& link) {
    if (!link->sending && link->batches.HasDue() &&
        !std::exchange(link->delegated, true))
      delegated_.push_back(link);
  }

  // For a question, which a caller is about to wait on.
  void Flush(const LinkPtr& link) {
    link->batches.Flush();
    SendNow(link);
  }

 private:
  Dispatcher& dispatcher_;
  absl::InlinedVector<LinkPtr, 1> opened_;
  absl::InlinedVector<LinkPtr, 2> claimed_;
  absl::InlinedVector<LinkPtr, 2> delegated_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_SENDER_H_
