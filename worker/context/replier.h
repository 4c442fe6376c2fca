#ifndef FARHAND_WORKER_CONTEXT_REPLIER_H_
#define FARHAND_WORKER_CONTEXT_REPLIER_H_

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/protocol.h"
#include "remote_mgr/handle_id.h"
#include "worker_cache/calls/sink.h"

namespace farhand::internal {

// Fetches take no credit, so this is all that bounds their answers.
inline constexpr int64_t kMostUnreadBytes = 128 << 20;

// The worker-to-client direction of one Run call.
using ReplyStream = SinkPtr<v1::RunResponse>;

// Gathers what a turn has to tell the client into as few messages as it can,
// and sees that each arrives once, on whichever op stream the session has by
// then. Not thread-safe.
class Replier {
 public:
  // Ends the stream before, if any. Welcomes the client on this one, and
  // repeats the replies that it has not confirmed.
  void Connect(ReplyStream stream, v1::Welcome welcome);
  void Disconnect() { stream_ = nullptr; }
  // Null between streams.
  const ReplyStream& stream() const { return stream_; }

  // The client has the replies up to `sequence`.
  void Confirm(uint64_t sequence);
  int64_t unconfirmed_bytes() const { return unconfirmed_bytes_; }

  void Acknowledge(uint64_t sequence);
  void Outcome(HandleId handle, const absl::Status& status,
               uint64_t source = kClientSlot);
  void Answer(uint64_t token, absl::StatusOr<std::string> data);
  void Answer(uint64_t token, v1::Stats stats);
  void List(uint64_t token, absl::StatusOr<std::vector<v1::Listed>> tensors,
            uint64_t clock = 0);
  void SendFailure(v1::SendFailure failure);
  void GpuFault(const absl::Status& error);
  void Reject(const absl::Status& error);

  // Sends what has gathered. Credit rides along, and earns a message of its own
  // only when there is enough that the client could be waiting for it.
  void Flush(Credit finished);

  // There will be no further stream, so replies need not be kept.
  void StopKeeping();
  void Close(absl::Status status);

 private:
  // Notes that about `bytes` were added, and sends early if that is a lot.
  void Added(size_t bytes);
  void Send();
  void Transmit(v1::RunResponse response);

  ReplyStream stream_;
  v1::RunResponse next_;
  size_t next_bytes_ = 0;
  bool acknowledgement_due_ = false;
  uint64_t received_up_to_ = 0;
  Credit reported_;

  bool keeping_ = true;
  uint64_t last_sequence_ = 0;
  std::deque<v1::RunResponse> unconfirmed_;
  int64_t unconfirmed_bytes_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CONTEXT_REPLIER_H_
