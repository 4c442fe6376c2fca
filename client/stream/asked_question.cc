#include "client/stream/asked_question.h"

#include "absl/container/inlined_vector.h"
#include "base/errors.h"
#include "client/stream/owning_handles.h"
#include "client/stream/transaction.h"
#include "ops/signature_codec.h"

namespace farhand::internal {

absl::StatusOr<QuestionPtr> AskedQuestion::Ask(
    Dispatcher& dispatcher, int worker, v1::Question question,
    absl::Span<const TensorHandle* const> tensors) {
  for (const TensorHandle* const tensor : tensors)
    question.add_handles(tensor->id().word());
  if (question.ByteSizeLong() > kMaxQuestionBytes)
    return Invalid("the names take over ", FormatBytes(kMaxQuestionBytes),
                   " together");
  Transaction transaction(dispatcher);
  // The worker may never have heard of a tensor that has failed.
  for (const TensorHandle* const tensor : tensors)
    FARHAND_RETURN_IF_ERROR(tensor->status());
  Link& link = transaction.LinkTo(worker);
  FARHAND_RETURN_IF_ERROR(link.status());
  const uint64_t token = transaction.MintToken();
  transaction.Batch(link).Ask(token, std::move(question));
  transaction.Flush(link);
  return QuestionPtr(new AskedQuestion(dispatcher.shared_from_this(),
                                       link.shared_from_this(), token,
                                       link.awaited().AddAnswer(token)));
}

absl::StatusOr<QuestionPtr> AskedQuestion::AskAndWait(
    Dispatcher& dispatcher, int worker, v1::Question question,
    absl::Span<const TensorHandle* const> tensors, absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(
      QuestionPtr asked, Ask(dispatcher, worker, std::move(question), tensors));
  const absl::Status status = asked->Wait(deadline);
  if (status.ok()) return asked;
  return asked->answer_->failed()
             ? status
             : WithContext("waiting for " + asked->worker().label(), status);
}

AskedQuestion::~AskedQuestion() {
  Transaction transaction(*dispatcher_);
  if (!link_->alive()) return;
  link_->awaited().RemoveAnswer(token_);
  transaction.Batch(*link_).Append(v1::FORGET, {token_});
}

absl::StatusOr<HandlePtr> AskedQuestion::Attach(
    int index, const DeviceInfo& device, absl::Time deadline,
    std::optional<RowChoice> rows) const {
  FARHAND_ASSIGN_OR_RETURN(TensorSpec spec, DecodeSpec(answer().listed(index)));
  absl::InlinedVector<uint64_t, 3> row_operands;
  if (rows.has_value()) {
    spec.shape[0] = static_cast<int64_t>(rows->count);
    row_operands = {rows->first, rows->count, rows->step};
  }
  Transaction transaction(*dispatcher_);
  FARHAND_RETURN_IF_ERROR(
      transaction.Reserve({{*link_, Credit::ForOp(0), 1}}, deadline));
  const HandleId id(transaction.MintOpId());
  BatchQueue& batch = transaction.Batch(*link_);
  batch.Append(v1::ATTACH,
               {id.op(), token_, static_cast<uint64_t>(index), device.index},
               row_operands);
  // Asking for the outcome now saves a round trip for each tensor of a file.
  batch.Append(v1::WATCH, {id.word()});
  link_->awaited().AddOutcome(id);
  return NewOwningHandle(*dispatcher_, *link_, device, id.op(),
                         std::move(spec));
}

}  // namespace farhand::internal
