#ifndef FARHAND_WORKER_COMPUTE_OP_RUNNER_H_
#define FARHAND_WORKER_COMPUTE_OP_RUNNER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "worker/compute/op_task.h"
#include "worker/compute/write_task.h"
#include "worker/context/session_context.h"

namespace farhand::internal {

// Checks one session's DEFINE, OP and WRITE entries, and makes tasks of the
// ops. Belongs to the session's strand.
class OpRunner {
 public:
  explicit OpRunner(SessionContext& session)
      : session_(session), launches_(session.devices.size()) {}

  // A signature that this worker cannot run is kept as its error, for the ops
  // that use it.
  absl::Status Define(uint64_t slot, const v1::Signature& signature);

  // Adds the op's outputs to the table. Whatever is wrong with it fails them.
  absl::Status Submit(uint64_t slot, uint64_t op_id,
                      absl::Span<const uint64_t> inputs,
                      const WriteTerms* write = nullptr);

 private:
  using SignaturePtr = std::shared_ptr<const OpSignature>;

  absl::StatusOr<SignaturePtr> Resolve(const v1::Signature& signature) const;
  // Fills in `order`, which is too large to be moved about for every op.
  absl::Status Check(uint64_t slot, uint64_t op_id,
                     absl::Span<const uint64_t> inputs, OpTask::Order& order);
  // For a write that cannot run: an op that fails with `error`, and so keeps
  // the value of the first input. Returns `error` if there is none to keep.
  absl::StatusOr<OpTask::Order> RefusalOf(const absl::Status& error,
                                          uint64_t op_id,
                                          absl::Span<const uint64_t> inputs);
  // Sets where `order` gets its memory and is launched.
  absl::Status ChooseResources(OpTask::Order& order);

  SessionContext& session_;
  std::vector<absl::StatusOr<SignaturePtr>> signatures_;  // By slot.
  std::vector<LaunchQueue> launches_;                     // By device.
  // For GPU ops that run on the CPU: one at a time, as each holds host copies.
  LaunchQueue launches_on_host_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_COMPUTE_OP_RUNNER_H_
