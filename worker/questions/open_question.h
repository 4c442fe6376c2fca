#ifndef FARHAND_WORKER_QUESTIONS_OPEN_QUESTION_H_
#define FARHAND_WORKER_QUESTIONS_OPEN_QUESTION_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/context/session_context.h"
#include "worker/execution/executor.h"
#include "worker/store/name_table.h"
#include "worker/store/tensor_source.h"

namespace farhand::internal {

// The tensors that an answer lists.
using Listing = std::vector<v1::Listed>;

// A question is a client's request about names, files or custom ops; see
// v1::Question. This is what the worker keeps of one, from the ASK entry until
// the FORGET entry. Use it on the session's strand.
struct OpenQuestion {
  // The client's number for the question, which the answer repeats.
  uint64_t token = 0;
  // A long question comes in parts, which are merged into `text`. `whole` is
  // set once the last part has come.
  v1::Question text;
  size_t text_bytes = 0;
  bool whole = false;
  Task* task = nullptr;  // The task that is finding the answer, if any.

  // The tensors that the answer lists, kept so that ATTACH entries can make
  // handles of them: either published tensors or those in files.
  PublishedList published;
  std::shared_ptr<const TensorSource> stored;

  std::shared_ptr<NameTable::Watch> watch;  // See v1::Question::Find.
};

// The base of tasks that answer a question later, because the answer has to
// wait for input tensors or for the disk.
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

  // Sends the answer, and destroys this task.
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
