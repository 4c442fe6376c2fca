#ifndef FARHAND_WORKER_OP_RUNNER_H_
#define FARHAND_WORKER_OP_RUNNER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "device/stream.h"
#include "worker/session_state.h"

namespace farhand::internal {

// Turns one session's DEFINE and OP entries into outputs. A tiny CPU op runs on
// the thread that has the strand; any other goes to the session's stream for
// its device. Belongs to the strand.
class OpRunner {
 public:
  explicit OpRunner(SessionState& session)
      : session_(session), lanes_(session.devices.size()) {}

  // A signature that this worker cannot run is kept as its error, for the ops
  // that use it.
  absl::Status Define(uint64_t slot, const v1::Signature& signature);

  // Adds the op's outputs to the table. Whatever is wrong with it fails them.
  absl::Status Submit(uint64_t slot, uint64_t op_id,
                      absl::Span<const uint64_t> inputs);

 private:
  struct Signature;
  class OpTask;

  // The way to one device. Only so many launches are in flight, so that
  // sessions that share a stream take turns and outputs are allocated late.
  struct Lane {
    std::shared_ptr<Stream> stream;
    std::deque<OpTask*> waiting;
    int capacity = 0;
    int in_flight = 0;
  };

  absl::StatusOr<std::shared_ptr<const Signature>> Resolve(
      const v1::Signature& signature) const;
  absl::Status TrySubmit(uint64_t slot, uint64_t op_id,
                         absl::Span<const uint64_t> inputs);
  absl::Status OpenLane(uint32_t device);
  static void LaunchWaiting(Lane& lane);

  SessionState& session_;
  std::vector<absl::StatusOr<std::shared_ptr<const Signature>>> signatures_;
  std::vector<Lane> lanes_;
  // For GPU ops that run on the CPU: one at a time, as each holds host copies.
  Lane fallback_ = {.capacity = 1};
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_OP_RUNNER_H_
