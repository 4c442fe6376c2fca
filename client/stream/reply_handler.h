#ifndef FARHAND_CLIENT_STREAM_REPLY_HANDLER_H_
#define FARHAND_CLIENT_STREAM_REPLY_HANDLER_H_

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "client/stream/transaction.h"
#include "worker_cache/calls/sink.h"

namespace farhand::internal {

// Takes what a worker says on one link's op stream, and passes each part to
// whoever waits for it. The stream calls it with one reply at a time, on a
// thread that must not block.
class ReplyHandler final : public Sink<v1::RunResponse> {
 public:
  ReplyHandler(std::shared_ptr<Dispatcher> dispatcher, LinkPtr link)
      : dispatcher_(std::move(dispatcher)), link_(std::move(link)) {}

  void Send(v1::RunResponse reply) override;
  // The stream has ended for good, so the link is lost.
  void Close(absl::Status status) override;

 private:
  // Gives the handle its remote address, or its error.
  void ResolveHandle(const v1::Outcome& outcome) const;
  absl::Status AcceptWelcome(Transaction& transaction,
                             const v1::Welcome& welcome) const;

  const std::shared_ptr<Dispatcher> dispatcher_;
  const LinkPtr link_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_REPLY_HANDLER_H_
