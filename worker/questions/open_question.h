#ifndef FARHAND_WORKER_QUESTIONS_OPEN_QUESTION_H_
#define FARHAND_WORKER_QUESTIONS_OPEN_QUESTION_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tensor/tensor_file.h"
#include "worker/context/session_context.h"
#include "worker/execution/executor.h"
#include "worker/store/name_table.h"

namespace farhand::internal {

using Listing = std::vector<v1::Listed>;

// What a worker keeps from an ASK until its FORGET. Belongs to the session's
// strand.
struct OpenQuestion {
  uint64_t token = 0;
  v1::Question text;
  size_t text_bytes = 0;
  bool whole = false;
  Task* task = nullptr;  // While one is finding the answer.

  // What the answer lists, for ATTACH.
  PublishedList published;
  std::shared_ptr<const TensorFile> file;

  std::shared_ptr<NameTable::Watch> watch;  // See v1::Question::Find.
};

// Answers a question that takes time, once its inputs have resolved.
class QuestionTask : public Task {
 protected:
  QuestionTask(SessionContext& session, std::shared_ptr<OpenQuestion> question,
               Inputs inputs)
      : Task(Credit(),
             {.inputs = std::move(inputs), .demand = Demand::kCaller}),
        session_(session),
        question_(std::move(question)) {
    question_->task = this;
  }

  SessionContext& session() const { return session_; }
  OpenQuestion& question() const { return *question_; }

  // Destroys this task.
  void Answer(absl::StatusOr<Listing> listing) {
    question_->task = nullptr;
    session_.replier.List(question_->token, std::move(listing),
                          session_.worker.names.Now());
    Finish();
  }

 private:
  SessionContext& session_;
  const std::shared_ptr<OpenQuestion> question_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_QUESTIONS_OPEN_QUESTION_H_
