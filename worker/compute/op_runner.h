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

// Checks one session's DEFINE, OP and WRITE entries, and turns each op into an
// OpTask. Use it on the session's strand.
class OpRunner {
 public:
  explicit OpRunner(SessionContext& session)
      : session_(session), launches_(session.devices.size()) {}

  // Stores a signature (an op's name, attributes and device) under the number
  // `slot`, by which later entries name it. If this worker cannot run the
  // signature, the slot holds the error, and each op that uses the slot fails.
  absl::Status Define(uint64_t slot, const v1::Signature& signature);

  // Adds the op's outputs to the session's handle table, and submits its task.
  // If the op is invalid, its outputs fail with the reason. `write` is null for
  // an OP entry.
  absl::Status Submit(uint64_t slot, uint64_t op_id,
                      absl::Span<const uint64_t> inputs,
                      const WriteTerms* write = nullptr);

 private:
  using SignaturePtr = std::shared_ptr<const OpSignature>;

  absl::StatusOr<SignaturePtr> Resolve(const v1::Signature& signature) const;
  // Finds the op's signature and inputs, and applies its dtype and shape rule.
  // `order` is an output parameter because it is too large to move for every
  // op.
  absl::Status Check(uint64_t slot, uint64_t op_id,
                     absl::Span<const uint64_t> inputs, OpTask::Order& order);
  // Makes a stand-in for a write that cannot run: an op that fails with
  // `error`, and so keeps the value of its first input (see WriteTask). Returns
  // `error` itself if there is no such value to keep.
  absl::StatusOr<OpTask::Order> RefusalOf(const absl::Status& error,
                                          uint64_t op_id,
                                          absl::Span<const uint64_t> inputs);
  // Chooses the memory pool and the launch queue for `order`.
  absl::Status ChooseResources(OpTask::Order& order);

  SessionContext& session_;
  std::vector<absl::StatusOr<SignaturePtr>> signatures_;  // By slot.
  std::vector<LaunchQueue> launches_;                     // By device.
  // For GPU ops that fall back to the CPU. They run one at a time, because each
  // holds host copies of its inputs and outputs.
  LaunchQueue launches_on_host_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_COMPUTE_OP_RUNNER_H_
