#include "client/stream/awaited_replies.h"

#include <utility>

namespace farhand::internal {

AnswerPtr AwaitedReplies::AddAnswer(uint64_t token) {
  return answers_[token] = std::make_shared<Future<v1::Answer>>();
}

AnswerPtr AwaitedReplies::FindAnswer(uint64_t token) const {
  const auto found = answers_.find(token);
  return found == answers_.end() ? nullptr : found->second;
}

void AwaitedReplies::RemoveAnswer(uint64_t token) {
  answers_.erase(token);
  partial_answers_.erase(token);
}

AnswerPtr AwaitedReplies::Complete(v1::Answer& part) {
  const auto awaited = answers_.find(part.token());
  if (awaited == answers_.end()) return nullptr;
  if (part.continued()) {
    partial_answers_[part.token()].MergeFrom(part);
    return nullptr;
  }
  if (auto earlier = partial_answers_.extract(part.token())) {
    earlier.mapped().MergeFrom(part);
    part = std::move(earlier.mapped());
  }
  return std::move(answers_.extract(awaited).mapped());
}

void AwaitedReplies::AddBulkCall(std::shared_ptr<Canceller> cancel) {
  bulk_calls_.insert(std::move(cancel));
}

void AwaitedReplies::RemoveBulkCall(const std::shared_ptr<Canceller>& cancel) {
  bulk_calls_.erase(cancel);
}

void AwaitedReplies::FailAll(const RemoteMgr& handles,
                             const absl::Status& error) const {
  for (const HandleId id : outcomes_) {
    if (const absl::StatusOr<HandlePtr> handle = handles.Get(id); handle.ok())
      (*handle)->Fail(error);
  }
  for (const auto& [token, answer] : answers_) answer->Resolve(error);
  for (const auto& cancel : bulk_calls_) (*cancel)();
}

}  // namespace farhand::internal
