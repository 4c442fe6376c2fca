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

// The most bytes of replies that a client may leave unread before its session
// is ended. Fetches do not count against the client's window, so nothing else
// bounds the memory that their answers take.
inline constexpr int64_t kMostUnreadBytes = 128 << 20;

// The worker-to-client direction of one Run call.
using ReplyStream = SinkPtr<v1::RunResponse>;

// Sends one session's replies to its client. The replies of one turn (see
// WorkerSession) are gathered into as few messages as possible. Each such
// message is numbered and kept until the client confirms it, so it arrives
// exactly once even if the stream breaks and is replaced. Not thread-safe.
class Replier {
 public:
  // Closes the previous stream, if any. Sends `welcome` on the new stream, and
  // then repeats the replies that the client has not confirmed.
  void Connect(ReplyStream stream, v1::Welcome welcome);
  void Disconnect() { stream_ = nullptr; }
  // Null while the client is disconnected.
  const ReplyStream& stream() const { return stream_; }

  // Drops the kept replies up to `sequence`, which the client has received.
  void Confirm(uint64_t sequence);
  int64_t unconfirmed_bytes() const { return unconfirmed_bytes_; }

  // Notes that the batches up to `sequence` have been applied.
  void Acknowledge(uint64_t sequence);
  // Each of the methods from here to Reject() adds one item to the next
  // message; see v1::RunResponse. List() splits a long answer into parts.
  void Outcome(HandleId handle, const absl::Status& status,
               uint64_t source = kClientSlot);
  void Answer(uint64_t token, absl::StatusOr<std::string> data);
  void Answer(uint64_t token, v1::Stats stats);
  void Answer(uint64_t token, v1::Trace trace);
  void List(uint64_t token, absl::StatusOr<std::vector<v1::Listed>> tensors,
            uint64_t clock = 0);
  void SendFailure(v1::SendFailure failure);
  void GpuFault(const absl::Status& error);
  void EngineLoss(const absl::Status& error, uint64_t up_to);
  void Reject(const absl::Status& error);

  // Sends the gathered replies. `finished` is the total credit of the session's
  // finished entries, which gives the client room in its window. Every message
  // carries that total. With nothing else to say, a message goes out only if
  // the total has grown so much that the client could be waiting for it.
  void Flush(Credit finished);

  // Call when the client can no longer reconnect, so replies need not be kept.
  void StopKeeping();
  void Close(absl::Status status);

 private:
  // Notes that about `bytes` were added to `next_`, and sends it early if it
  // has grown large.
  void Added(size_t bytes);
  void Send();
  void Transmit(v1::RunResponse response);

  ReplyStream stream_;
  // The message that is being gathered.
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
