#ifndef FARHAND_WORKER_REPLIER_H_
#define FARHAND_WORKER_REPLIER_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "proto/protocol.h"
#include "remote_mgr/handle_id.h"
#include "worker_cache/sink.h"

namespace farhand::internal {

// What a client may leave unfinished on one worker.
inline constexpr Credit kWindow = {.ops = 16 << 10, .bytes = 16 << 20};

// Gathers what a turn has to tell the client into as few messages as it can.
// Not thread-safe.
class Replier {
 public:
  explicit Replier(SinkPtr<v1::RunResponse> responses)
      : responses_(std::move(responses)) {}

  void Welcome(v1::Welcome welcome);
  void Acknowledge(uint64_t sequence);
  void Outcome(HandleId handle, const absl::Status& status);
  void Answer(uint64_t token, absl::StatusOr<std::string> data);
  void Answer(uint64_t token, v1::Stats stats);
  void SendFailure(uint32_t peer, uint64_t receive, const absl::Status& error);
  void GpuFault(const absl::Status& error);
  void Reject(const absl::Status& error);

  // Sends what has gathered. Credit rides along, and earns a message of its own
  // only when there is enough that the client could be waiting for it.
  void Flush(Credit finished);

  void Close(absl::Status status) { responses_->Close(std::move(status)); }

 private:
  // Notes that about `bytes` were added, and sends early if that is a lot.
  void Added(size_t bytes);
  void Send();

  const SinkPtr<v1::RunResponse> responses_;
  v1::RunResponse next_;
  size_t next_bytes_ = 0;
  uint64_t received_up_to_ = 0;
  Credit reported_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_REPLIER_H_
