#include "client/core/custom_op_rules.h"

#include "base/errors.h"
#include "client/stream/transaction.h"
#include "ops/signature_codec.h"

namespace farhand::internal {

absl::StatusOr<const OpDef*> CustomOpRules::Find(std::string_view name) {
  FARHAND_RETURN_IF_ERROR(CheckTensorName(name));
  MutexLock lock(mu_);
  const auto [entry, added] = by_name_.try_emplace(std::string(name));
  if (added) entry->second.name = entry->first;
  return &entry->second;
}

absl::StatusOr<OutputSpecs> CustomOpRules::Infer(const OpDef& op,
                                                 InputSpecs inputs,
                                                 const Attrs& attrs,
                                                 const DeviceInfo& device,
                                                 absl::Time deadline) {
  v1::Question question;
  v1::Question::Infer& infer = *question.mutable_infer();
  infer.mutable_signature()->set_op(op.name);
  for (const auto& [name, value] : attrs)
    FARHAND_RETURN_IF_ERROR(CheckTensorName(name));
  EncodeAttrs(attrs, *infer.mutable_signature());
  for (const TensorSpec* input : inputs)
    EncodeSpec(*input, *infer.add_inputs());
  FARHAND_ASSIGN_OR_RETURN(const AnswerPtr answer,
                           AskOnce(device.worker, question));
  const LoggedWait wait(dispatcher_.log(), "wait for a custom op's rule");
  if (const absl::Status status = answer->Wait(deadline); !status.ok())
    return absl::IsUnimplemented(status) ? WithContext(device.label(), status)
                                         : status;

  OutputSpecs outputs;
  for (const v1::Listed& output : answer->result()->listed()) {
    FARHAND_ASSIGN_OR_RETURN(outputs.emplace_back(), DecodeSpec(output));
  }
  if (outputs.empty() || outputs.size() > kMaxOutputs)
    return Invalid(device.label(), " says that it has ", outputs.size(),
                   " outputs");
  return outputs;
}

absl::StatusOr<AnswerPtr> CustomOpRules::AskOnce(int worker,
                                                 const v1::Question& question) {
  const std::string serialized = question.SerializeAsString();
  if (serialized.size() > kPartBytes)
    return Invalid("it has too many inputs or attributes");
  Transaction transaction(dispatcher_);
  Link& link = transaction.LinkTo(worker);
  FARHAND_RETURN_IF_ERROR(link.status());
  AnswerPtr& answer = link.CachedInference(serialized);
  if (answer == nullptr) {
    const uint64_t token = transaction.MintToken();
    answer = link.awaited().AddAnswer(token);
    transaction.Batch(link).Ask(token, question);
    // The worker answers this kind at once, so FORGET cannot cancel it.
    transaction.Batch(link).Append(v1::FORGET, {token});
    transaction.Flush(link);
  }
  return answer;
}

}  // namespace farhand::internal
