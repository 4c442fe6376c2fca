#ifndef FARHAND_WORKER_QUESTIONS_QUESTION_HANDLER_H_
#define FARHAND_WORKER_QUESTIONS_QUESTION_HANDLER_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "tensor/stored_rows.h"
#include "worker/context/session_context.h"
#include "worker/questions/open_question.h"

namespace farhand::internal {

// Carries out one session's entries about questions (see OpenQuestion). ASK
// gets an answer that lists tensors, ATTACH makes a handle of one of them, and
// FORGET lets go of the list. Use it on the session's strand.
//
// A method returns an error only if the entry itself must be rejected. Any
// other failure reaches the client in the answer, or as a failed handle.
class QuestionHandler {
 public:
  explicit QuestionHandler(SessionContext& session) : session_(session) {}

  absl::Status Ask(uint64_t token, const v1::Question& part);
  absl::Status Attach(uint64_t op_id, uint64_t token, uint64_t index,
                      uint64_t device, std::optional<RowChoice> rows);
  absl::Status Forget(uint64_t token);

  // Lets go of the tensors and files that the open questions hold. Call when
  // the session closes.
  void Close() { open_.clear(); }

 private:
  // Answers a question whose last part has come, or submits a task that will.
  // The caller must send a returned error as the answer.
  absl::Status Begin(const std::shared_ptr<OpenQuestion>& question);
  Listing Find(OpenQuestion& question);
  absl::StatusOr<Task::Inputs> NamedTensors(const v1::Question& text) const;
  absl::StatusOr<Listing> Infer(const v1::Question::Infer& infer) const;
  absl::Status TryAttach(uint64_t op_id, const OpenQuestion& question,
                         uint64_t index, uint64_t device,
                         std::optional<RowChoice> rows);

  SessionContext& session_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<OpenQuestion>>
      open_;  // By token.
  size_t open_bytes_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_QUESTIONS_QUESTION_HANDLER_H_
