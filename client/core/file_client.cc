#include "client/core/file_client.h"

#include <climits>
#include <set>
#include <utility>

#include "base/deadline_scope.h"
#include "base/errors.h"

namespace farhand::internal {
namespace {

absl::Status EncodeFile(const WorkerFile& file, v1::Question::File& encoded) {
  if (file.path.size() >= PATH_MAX)
    return InFile(file.path, Invalid("the path is too long"));
  encoded.set_path(file.path);
  encoded.set_format(static_cast<uint32_t>(file.format));
  return absl::OkStatus();
}

// The indices of `keys`, or of all tensors, in the answer to an Open. They are
// in the file's order, so that the worker reads it forwards.
absl::StatusOr<std::vector<int>> ChooseTensors(
    const v1::Answer& opened,
    const std::optional<std::vector<std::string>>& keys) {
  std::set<std::string_view> unfound;
  if (keys.has_value()) unfound.insert(keys->begin(), keys->end());
  std::vector<int> chosen;
  for (int i = 0; i < opened.listed_size(); ++i) {
    const v1::Listed& listed = opened.listed(i);
    if (keys.has_value() && unfound.erase(listed.name()) == 0) continue;
    if (listed.has_error()) return DecodeError(listed.error());
    chosen.push_back(i);
  }
  if (unfound.empty()) return chosen;
  return absl::NotFoundError("it has no tensor " + Quote(*unfound.begin()));
}

}  // namespace

absl::StatusOr<QuestionPtr> FileClient::Open(const WorkerFile& file,
                                             const DeviceInfo& device,
                                             absl::Time deadline) {
  v1::Question question;
  FARHAND_RETURN_IF_ERROR(EncodeFile(file, *question.mutable_open()));
  return AskedQuestion::AskAndWait(dispatcher_, device.worker,
                                   std::move(question), {}, deadline);
}

absl::StatusOr<std::vector<std::string>> FileClient::KeysOf(
    const WorkerFile& file, const Device& device, absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(const DeviceInfo* const resolved,
                           members_.Resolve(device));
  FARHAND_ASSIGN_OR_RETURN(const QuestionPtr opened,
                           Open(file, *resolved, deadline));
  std::vector<std::string> keys;
  for (const v1::Listed& listed : opened->answer().listed())
    keys.push_back(listed.name());
  return keys;
}

absl::StatusOr<NamedTensors> FileClient::Load(
    const WorkerFile& file, const Device& device,
    const std::optional<std::vector<std::string>>& keys, absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(const DeviceInfo* const resolved,
                           members_.Resolve(device));
  FARHAND_ASSIGN_OR_RETURN(const QuestionPtr opened,
                           Open(file, *resolved, deadline));
  const absl::StatusOr<std::vector<int>> chosen =
      ChooseTensors(opened->answer(), keys);
  if (!chosen.ok()) return InFile(file.path, chosen.status());

  const auto& listed = opened->answer().listed();
  NamedTensors loaded;
  for (const int i : *chosen) {
    FARHAND_ASSIGN_OR_RETURN(HandlePtr handle,
                             opened->Attach(i, *resolved, deadline));
    loaded[listed[i].name()] =
        tensors_.Issued(*resolved, std::move(handle), listed[i].strided());
  }
  for (const int i : *chosen) {
    FARHAND_RETURN_IF_ERROR(
        data_.Wait(loaded[listed[i].name()], deadline).status());
  }
  return loaded;
}

// The worker may get a save long after its caller has given up, and must then
// not replace a later file. So the save carries the worker's time from a round
// trip that the caller did wait for.
absl::Status FileClient::StampSave(int worker, v1::Question& save,
                                   absl::Time deadline) {
  v1::Question stat;
  *stat.mutable_stat() = save.save();
  const absl::StatusOr<QuestionPtr> asked = AskedQuestion::AskAndWait(
      dispatcher_, worker, std::move(stat), {}, deadline);
  // A worker of release 0.1.0 lacks this question, and saves without a stamp.
  if (absl::IsUnimplemented(asked.status())) return absl::OkStatus();
  FARHAND_RETURN_IF_ERROR(asked.status());
  const v1::Answer& answer = (*asked)->answer();
  save.set_begun(answer.clock());
  if (!answer.listed().empty())
    save.mutable_save()->set_stamp(answer.listed(0).stamp());
  return absl::OkStatus();
}

absl::Status FileClient::Save(const WorkerFile& file,
                              const NamedTensors& tensors,
                              absl::Time deadline) {
  const DeadlineScope scope(deadline);
  v1::Question question;
  FARHAND_RETURN_IF_ERROR(EncodeFile(file, *question.mutable_save()));
  for (const auto& [name, tensor] : tensors) {
    FARHAND_RETURN_IF_ERROR(InFile(file.path, CheckTensorName(name)));
    FARHAND_RETURN_IF_ERROR(tensors_.CheckUsable(tensor));
    question.add_names(name);
  }
  const DeviceInfo& home = tensors.empty()
                               ? *members_.topology().devices.front()
                               : HomeOf(tensors.begin()->second);
  FARHAND_RETURN_IF_ERROR(StampSave(home.worker, question, deadline));
  std::vector<Tensor> gathered;
  std::vector<const TensorHandle*> handles;
  for (const auto& [name, tensor] : tensors) {
    const Tensor packed = ops_.Packed(tensor, deadline);
    gathered.push_back(HomeOf(tensor).worker == home.worker
                           ? packed
                           : copier_.Copy(packed, home));
    handles.push_back(HandleOf(gathered.back()).get());
  }
  return AskedQuestion::AskAndWait(dispatcher_, home.worker,
                                   std::move(question), handles, deadline)
      .status();
}

}  // namespace farhand::internal
