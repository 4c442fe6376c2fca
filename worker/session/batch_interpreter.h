#ifndef FARHAND_WORKER_SESSION_BATCH_INTERPRETER_H_
#define FARHAND_WORKER_SESSION_BATCH_INTERPRETER_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "worker/compute/op_runner.h"
#include "worker/context/session_context.h"
#include "worker/questions/question_handler.h"
#include "worker/session/profile_handler.h"
#include "worker/torch/torch_handler.h"
#include "worker/transfer/inbox.h"
#include "worker/transfer/outbox.h"

namespace farhand::internal {

// Decodes one session's batches, and hands each entry to the code that carries
// it out; see v1::EntryKind. Nothing in a batch is trusted. A bad entry fails
// its own handle if it has one. Otherwise it is "rejected": skipped, and
// reported to the client. Either way the rest of the batch goes on. Use it on
// the session's strand.
class BatchInterpreter {
 public:
  BatchInterpreter(SessionContext& session, Inbox& inbox, Outbox& outbox)
      : session_(session),
        inbox_(inbox),
        outbox_(outbox),
        ops_(session),
        questions_(session),
        torch_(session),
        profiles_(session, torch_) {}

  // An error means that the client has broken the rules of the stream itself,
  // and that the session must end.
  absl::Status Apply(v1::RunRequest& batch);

  // Call when no batch will follow. Lets go of what open questions hold,
  // and ends the PyTorch engine.
  void Close(const absl::Status& reason) {
    questions_.Close();
    torch_.Close(reason);
  }

  const TorchHandler& torch() const { return torch_; }

 private:
  using Operands = absl::Span<const uint64_t>;

  absl::Status ApplyEntries(const v1::RunRequest& batch);
  absl::Status ApplyEntry(int kind, Operands operands,
                          const v1::RunRequest& batch);
  void RejectUnlessOk(const absl::Status& status);

  absl::Status Define(Operands operands, const v1::RunRequest& batch);
  absl::Status Op(Operands operands);
  absl::Status Write(Operands operands);
  absl::Status Release(uint64_t word);
  absl::Status Receive(Operands operands);
  absl::Status Attach(Operands operands);
  // For the kinds of entry that have an instruction.
  absl::Status Torch(int kind, Operands operands);
  absl::StatusOr<std::string_view> TakeTorchBytes(uint64_t count);

  // Checks that `op_id` is above all earlier ones, so that no id can be used
  // twice, even after its release. On failure, gives the entry's `credit` back.
  absl::Status Claim(uint64_t op_id, Credit credit);
  // Returns the handle with this id. For an unknown id it returns a failed
  // handle, so that the entry still gets an answer.
  HandlePtr Find(uint64_t word) const;

  SessionContext& session_;
  Inbox& inbox_;
  Outbox& outbox_;
  OpRunner ops_;
  QuestionHandler questions_;
  TorchHandler torch_;
  ProfileHandler profiles_;
  std::string_view torch_bytes_;  // What is left of the present batch's.
  uint64_t last_sequence_ = 0;
  uint64_t last_op_id_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SESSION_BATCH_INTERPRETER_H_
