#include "worker/questions/question_handler.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "base/status_macros.h"
#include "ops/signature_codec.h"
#include "worker/questions/file_tasks.h"
#include "worker/transfer/payload.h"

namespace farhand::internal {
namespace {

// A client has one question open for each of its threads that is waiting.
constexpr size_t kMostOpenQuestions = 4096;
constexpr size_t kMostOpenBytes = 2 * kMaxQuestionBytes;

Listing ListingOf(const PublishedList& tensors) {
  Listing listing;
  for (const auto& tensor : tensors) {
    v1::Listed& listed = listing.emplace_back();
    EncodeSpec(tensor->value.spec, listed);
    listed.set_name(tensor->name);
    listed.set_strided(!tensor->value.IsRowMajor());
    listed.set_device(tensor->device);
    listed.set_stamp(tensor->stamp);
    listed.set_begun(tensor->begun);
  }
  return listing;
}

class PublishTask final : public QuestionTask {
 public:
  PublishTask(SessionContext& session, std::shared_ptr<OpenQuestion> question,
              Inputs tensors)
      : QuestionTask(session, std::move(question), std::move(tensors)) {}

 private:
  std::string Name() const override {
    return absl::StrCat("the publishing of ", inputs().size(), " tensors");
  }

  void Start() override {
    WhenFilled(session(), inputs(), [this](absl::Status status) {
      status.Update(InheritedError());
      status.ok() ? Answer(Publish()) : Answer(status);
    });
  }

  absl::StatusOr<Listing> Publish() const {
    std::vector<Published> tensors;
    tensors.reserve(inputs().size());
    for (int i = 0; i < std::ssize(inputs()); ++i)
      tensors.push_back({question().text.names(i), inputs()[i]->place()->device,
                         *inputs()[i]->value()});
    FARHAND_ASSIGN_OR_RETURN(const PublishedList later,
                             session().worker.names.Publish(
                                 std::move(tensors), question().text.begun()));
    return ListingOf(later);
  }
};

}  // namespace

absl::Status QuestionHandler::Ask(uint64_t token, const v1::Question& part) {
  const size_t bytes = part.ByteSizeLong();
  if (open_.size() >= kMostOpenQuestions ||
      open_bytes_ + bytes > kMostOpenBytes)
    return absl::ResourceExhaustedError("too many questions are open");
  std::shared_ptr<OpenQuestion>& question = open_[token];
  if (question == nullptr) question = std::make_shared<OpenQuestion>(token);
  if (question->whole) return Invalid("question ", token, " was asked twice");
  question->text.MergeFrom(part);
  question->text_bytes += bytes;
  open_bytes_ += bytes;
  question->whole = !part.continued();
  if (const absl::Status begun =
          question->whole ? Begin(question) : absl::OkStatus();
      !begun.ok())
    session_.replier.List(token, begun);
  return absl::OkStatus();
}

absl::Status QuestionHandler::Begin(
    const std::shared_ptr<OpenQuestion>& question) {
  const v1::Question& text = question->text;
  FARHAND_ASSIGN_OR_RETURN(Task::Inputs tensors, NamedTensors(text));
  NameTable& table = session_.worker.names;
  absl::StatusOr<Listing> answer;
  switch (text.kind_case()) {
    case v1::Question::kFind:
      answer = Find(*question);
      break;
    case v1::Question::kUnpublish: {
      const uint64_t stamp = text.unpublish().up_to_stamp();
      answer = ListingOf(
          table.Remove({text.names().begin(), text.names().end()},
                       stamp != 0 ? std::optional(stamp) : std::nullopt));
      break;
    }
    case v1::Question::kInfer:
      answer = Infer(text.infer());
      break;
    case v1::Question::kPublish:
      session_.executor.Submit(std::make_unique<PublishTask>(
          session_, question, std::move(tensors)));
      return absl::OkStatus();
    case v1::Question::kOpen:
      return SubmitOpen(session_, question);
    case v1::Question::kStat:
      return SubmitStat(session_, question);
    case v1::Question::kSave:
      return SubmitSave(session_, question, std::move(tensors));
    default:
      return absl::UnimplementedError(
          "this worker does not know the question; it may be older than the "
          "client");
  }
  session_.replier.List(question->token, std::move(answer), table.Now());
  return absl::OkStatus();
}

Listing QuestionHandler::Find(OpenQuestion& question) {
  const v1::Question::Find& find = question.text.find();
  const auto& names = question.text.names();
  const NameFilter filter = {
      {names.begin(),
       find.by_prefix() && !names.empty() ? names.begin() + 1 : names.end()},
      find.by_prefix()};
  NameTable& table = session_.worker.names;
  if (find.watch()) question.watch = table.StartWatch(filter);
  const auto earlier = open_.find(find.since());
  question.published = table.Find(
      filter, earlier != open_.end() ? earlier->second->watch.get() : nullptr);
  return ListingOf(question.published);
}

absl::StatusOr<Task::Inputs> QuestionHandler::NamedTensors(
    const v1::Question& text) const {
  Task::Inputs tensors;
  if (!text.has_publish() && !text.has_save()) return tensors;
  if (text.names_size() != text.handles_size())
    return Invalid(text.names_size(), " names came with ", text.handles_size(),
                   " handles");
  for (int i = 0; i < text.names_size(); ++i) {
    FARHAND_RETURN_IF_ERROR(CheckTensorName(text.names(i)));
    FARHAND_ASSIGN_OR_RETURN(
        tensors.emplace_back(),
        session_.handles.Find(HandleId::FromWord(text.handles(i))));
  }
  return tensors;
}

absl::StatusOr<Listing> QuestionHandler::Infer(
    const v1::Question::Infer& infer) const {
  FARHAND_ASSIGN_OR_RETURN(const OpDef* const op,
                           session_.worker.ops.Find(infer.signature().op()));
  FARHAND_ASSIGN_OR_RETURN(const Attrs attrs, DecodeAttrs(infer.signature()));
  FARHAND_RETURN_IF_ERROR(op->CheckAttrs(attrs));
  std::vector<TensorSpec> specs(infer.inputs_size());
  std::vector<const TensorSpec*> inputs;
  for (int i = 0; i < infer.inputs_size(); ++i) {
    FARHAND_ASSIGN_OR_RETURN(specs[i], DecodeSpec(infer.inputs(i)));
    inputs.push_back(&specs[i]);
  }
  FARHAND_ASSIGN_OR_RETURN(const OutputSpecs outputs, op->Infer(inputs, attrs));
  Listing listing;
  for (const TensorSpec& output : outputs)
    EncodeSpec(output, listing.emplace_back());
  return listing;
}

absl::Status QuestionHandler::Attach(uint64_t op_id, uint64_t token,
                                     uint64_t index, uint64_t device,
                                     std::optional<RowChoice> rows) {
  const auto question = open_.find(token);
  const absl::Status status =
      question == open_.end()
          ? Invalid("question ", token, " is not open")
          : TryAttach(op_id, *question->second, index, device, rows);
  return status.ok()
             ? status
             : session_.handles.RefuseCopy(op_id, Credit::ForOp(0), status);
}

absl::Status QuestionHandler::TryAttach(uint64_t op_id,
                                        const OpenQuestion& question,
                                        uint64_t index, uint64_t device,
                                        std::optional<RowChoice> rows) {
  FARHAND_RETURN_IF_ERROR(session_.devices.ResourcesOf(device).status());
  if (question.stored != nullptr && index < question.stored->tensors().size())
    return SubmitLoad(session_, op_id, question, index,
                      static_cast<uint32_t>(device), rows);
  if (index >= question.published.size() ||
      question.published[index]->device != device)
    return Invalid("answer ", question.token, " lists no tensor ", index,
                   " for device ", device);
  if (rows.has_value()) return Invalid("only a file's rows can be chosen");

  const StridedTensor& value = question.published[index]->value;
  const auto handle = std::make_shared<TensorHandle>(
      HandleId(op_id), value.spec, session_.devices[device].place);
  handle->SetValue(value);
  FARHAND_RETURN_IF_ERROR(session_.handles.table().Add(handle));
  session_.executor.Skip(Credit::ForOp(0));
  return absl::OkStatus();
}

absl::Status QuestionHandler::Forget(uint64_t token) {
  const auto entry = open_.extract(token);
  if (entry.empty()) return Invalid("question ", token, " is not open");
  open_bytes_ -= entry.mapped()->text_bytes;
  if (Task* const task = entry.mapped()->task) session_.executor.Cancel(*task);
  return absl::OkStatus();
}

}  // namespace farhand::internal
