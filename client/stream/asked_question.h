#ifndef FARHAND_CLIENT_STREAM_ASKED_QUESTION_H_
#define FARHAND_CLIENT_STREAM_ASKED_QUESTION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "client/stream/dispatcher.h"
#include "tensor/stored_rows.h"

namespace farhand::internal {

class AskedQuestion;
using QuestionPtr = std::shared_ptr<const AskedQuestion>;

// A question about names or files that has been put to a worker, in an ASK
// entry. The answer lists tensors. While this object lives, the worker keeps
// those tensors, or the open file, so that Attach() can make handles of exactly
// what was listed. Destroying it cancels a question that is unanswered.
// Thread-safe.
class AskedQuestion {
 public:
  // Sends the question, and does not wait for the answer. `tensors` become the
  // question's `handles`, and must be on that worker.
  static absl::StatusOr<QuestionPtr> Ask(
      Dispatcher& dispatcher, int worker, v1::Question question,
      absl::Span<const TensorHandle* const> tensors = {});

  // The same, and then waits for an answer that is not an error.
  static absl::StatusOr<QuestionPtr> AskAndWait(
      Dispatcher& dispatcher, int worker, v1::Question question,
      absl::Span<const TensorHandle* const> tensors, absl::Time deadline);

  AskedQuestion(const AskedQuestion&) = delete;
  AskedQuestion& operator=(const AskedQuestion&) = delete;
  ~AskedQuestion();

  const WorkerInfo& worker() const { return link_->worker(); }
  uint64_t token() const { return token_; }

  // Blocks for the answer. Fails with the worker's error, if it is one.
  absl::Status Wait(absl::Time deadline) const {
    const LoggedWait wait(dispatcher_->log(), "wait for a name or file");
    return answer_->Wait(deadline);
  }
  // Requires that Wait() has succeeded.
  const v1::Answer& answer() const { return *answer_->result(); }

  // An owning handle on `device` for the tensor at `index` in the answer's
  // list. It waits for room in the window, but not for the tensor. `rows`
  // require a file's tensor of rank 1 or more, and kVersionWithShards.
  absl::StatusOr<HandlePtr> Attach(
      int index, const DeviceInfo& device, absl::Time deadline,
      std::optional<RowChoice> rows = std::nullopt) const;

 private:
  AskedQuestion(std::shared_ptr<Dispatcher> dispatcher, LinkPtr link,
                uint64_t token, AnswerPtr answer)
      : dispatcher_(std::move(dispatcher)),
        link_(std::move(link)),
        token_(token),
        answer_(std::move(answer)) {}

  const std::shared_ptr<Dispatcher> dispatcher_;
  const LinkPtr link_;
  const uint64_t token_;
  const AnswerPtr answer_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_ASKED_QUESTION_H_
