#ifndef FARHAND_WORKER_QUESTIONS_QUESTION_HANDLER_H_
#define FARHAND_WORKER_QUESTIONS_QUESTION_HANDLER_H_

#include <cstdint>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "worker/context/session_context.h"
#include "worker/questions/open_question.h"

namespace farhand::internal {

// One session's ASK, ATTACH and FORGET entries. Belongs to its strand. An error
// rejects the entry; whatever else is wrong is in the answer, or the handle.
class QuestionHandler {
 public:
  explicit QuestionHandler(SessionContext& session) : session_(session) {}

  absl::Status Ask(uint64_t token, const v1::Question& part);
  absl::Status Attach(uint64_t op_id, uint64_t token, uint64_t index,
                      uint64_t device);
  absl::Status Forget(uint64_t token);

  // Lets go of what the answers hold. For a session that is closing.
  void Close() { open_.clear(); }

 private:
  // An error is the answer.
  absl::Status Begin(const std::shared_ptr<OpenQuestion>& question);
  Listing Find(OpenQuestion& question);
  absl::StatusOr<Task::Inputs> NamedTensors(const v1::Question& text) const;
  absl::StatusOr<Listing> Infer(const v1::Question::Infer& infer) const;
  absl::Status TryAttach(uint64_t op_id, const OpenQuestion& question,
                         uint64_t index, uint64_t device);

  SessionContext& session_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<OpenQuestion>>
      open_;  // By token.
  size_t open_bytes_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_QUESTIONS_QUESTION_HANDLER_H_
