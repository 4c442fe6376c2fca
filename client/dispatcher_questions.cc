// Questions about names, files and custom ops, and handles to what they find.

#include <utility>

#include "base/errors.h"
#include "base/status_macros.h"
#include "client/dispatcher.h"
#include "client/sender.h"

namespace farhand::internal {

Dispatcher::Inquiry Dispatcher::AppendQuestion(const LinkPtr& link,
                                               v1::Question question) {
  const uint64_t token = HandleId(++last_op_id_).word();  // No fetch has it.
  link->batches.Ask(token, std::move(question));
  return {link, token,
          link->outstanding.questions[token] =
              std::make_shared<Future<v1::Answer>>()};
}

absl::StatusOr<Dispatcher::InquiryPtr> Dispatcher::Ask(
    int worker, v1::Question question,
    absl::Span<const TensorHandle* const> tensors) {
  for (const TensorHandle* const tensor : tensors)
    question.add_handles(tensor->id().word());
  if (question.ByteSizeLong() > kMaxQuestionBytes)
    return Invalid("the names take over ", FormatBytes(kMaxQuestionBytes),
                   " together");
  Sender sender(*this);
  MutexLock lock(mu_);
  for (const TensorHandle* const tensor : tensors)
    FARHAND_RETURN_IF_ERROR(tensor->status());  // As for an op.
  const LinkPtr& link = LinkTo(worker, sender);
  FARHAND_RETURN_IF_ERROR(link->status());
  InquiryPtr inquiry(new Inquiry(AppendQuestion(link, std::move(question))),
                     [self = shared_from_this()](const Inquiry* over) {
                       self->Forget(*over);
                       delete over;
                     });
  sender.Flush(link);
  return inquiry;
}

void Dispatcher::Forget(const Inquiry& inquiry) {
  Sender sender(*this);
  MutexLock lock(mu_);
  Link& link = *inquiry.link;
  if (!link.alive()) return;
  link.outstanding.questions.erase(inquiry.token);
  link.outstanding.continued.erase(inquiry.token);
  link.batches.Append(v1::FORGET, {inquiry.token});
  sender.SendSoon(inquiry.link);
}

absl::StatusOr<HandlePtr> Dispatcher::IssueAttach(const Inquiry& inquiry,
                                                  int index,
                                                  const DeviceInfo& device,
                                                  TensorSpec spec,
                                                  absl::Time deadline) {
  Sender sender(*this);
  MutexLock lock(mu_);
  const Need need = {inquiry.link, Credit::ForOp(0), 1};
  FARHAND_RETURN_IF_ERROR(WaitForRoom({&need, 1}, deadline));
  Take({&need, 1});
  Link& link = *need.link;
  const HandleId id(++last_op_id_);
  link.batches.Append(v1::ATTACH, {id.op(), inquiry.token,
                                   static_cast<uint64_t>(index), device.index});
  link.batches.Append(v1::WATCH, {id.word()});
  link.outstanding.watches.insert(id);
  sender.SendSoon(need.link);
  return NewOwned(link, device, id.op(), std::move(spec));
}

absl::StatusOr<AnswerPtr> Dispatcher::AskToInfer(int worker,
                                                 const v1::Question& question) {
  const std::string key = question.SerializeAsString();
  if (key.size() > kPartBytes)
    return Invalid("it has too many inputs or attributes");
  Sender sender(*this);
  MutexLock lock(mu_);
  const LinkPtr& link = LinkTo(worker, sender);
  FARHAND_RETURN_IF_ERROR(link->status());
  if (link->inferred.size() == kSignatureSlots) link->inferred.clear();
  AnswerPtr& answer = link->inferred[key];
  if (answer == nullptr) {
    const Inquiry inquiry = AppendQuestion(link, question);
    answer = inquiry.answer;
    link->batches.Append(v1::FORGET,
                         {inquiry.token});  // It is answered at once.
    sender.Flush(link);
  }
  return answer;
}

}  // namespace farhand::internal
