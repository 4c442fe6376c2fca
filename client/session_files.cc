// Files that a worker reads and writes.

#include <climits>
#include <set>
#include <utility>

#include "base/deadline_scope.h"
#include "base/errors.h"
#include "base/status_macros.h"
#include "client/session_core.h"

namespace farhand::internal {
namespace {

absl::Status EncodeFile(const SessionCore::File& file,
                        v1::Question::File& encoded) {
  if (file.path.size() >= PATH_MAX)
    return InFile(file.path, Invalid("the path is too long"));
  encoded.set_path(file.path);
  encoded.set_format(static_cast<uint32_t>(file.format));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Dispatcher::InquiryPtr> SessionCore::OpenFile(
    const File& file, const DeviceInfo& device, absl::Time deadline) {
  v1::Question question;
  FARHAND_RETURN_IF_ERROR(EncodeFile(file, *question.mutable_open()));
  return Ask(device.worker, std::move(question), {}, deadline);
}

absl::StatusOr<std::vector<std::string>> SessionCore::KeysOf(
    const File& file, const Device& device, absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(const DeviceInfo* const resolved, Resolve(device));
  FARHAND_ASSIGN_OR_RETURN(const auto opened,
                           OpenFile(file, *resolved, deadline));
  std::vector<std::string> keys;
  for (const v1::Listed& listed : opened->answer->result()->listed())
    keys.push_back(listed.name());
  return keys;
}

absl::StatusOr<NamedTensors> SessionCore::Load(
    const File& file, const Device& device,
    const std::optional<std::vector<std::string>>& keys, absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(const DeviceInfo* const resolved, Resolve(device));
  FARHAND_ASSIGN_OR_RETURN(const auto opened,
                           OpenFile(file, *resolved, deadline));
  const auto& listed = opened->answer->result()->listed();

  std::set<std::string_view> unfound;
  if (keys.has_value()) unfound.insert(keys->begin(), keys->end());
  std::vector<int> chosen;  // In the file's order, so that it is read forwards.
  for (int i = 0; i < listed.size(); ++i) {
    if (keys.has_value() && unfound.erase(listed[i].name()) == 0) continue;
    if (listed[i].has_error())
      return InFile(file.path, DecodeError(listed[i].error()));
    chosen.push_back(i);
  }
  if (!unfound.empty())
    return InFile(file.path, absl::NotFoundError("it has no tensor " +
                                                 Quote(*unfound.begin())));

  NamedTensors tensors;
  for (const int i : chosen) {
    FARHAND_ASSIGN_OR_RETURN(tensors[listed[i].name()],
                             Attach(*opened, i, *resolved, deadline));
  }
  for (const int i : chosen)
    FARHAND_RETURN_IF_ERROR(Wait(tensors[listed[i].name()], deadline).status());
  return tensors;
}

// The worker may get a save long after its caller has given up. So the time at
// which it began must come from a round trip that the caller still waited for.
absl::Status SessionCore::BeginSave(int worker, v1::Question& question,
                                    absl::Time deadline) {
  v1::Question stat;
  *stat.mutable_stat() = question.save();
  const absl::StatusOr<Dispatcher::InquiryPtr> asked =
      Ask(worker, std::move(stat), {}, deadline);
  if (!asked.ok())  // An older worker does without.
    return absl::IsUnimplemented(asked.status()) ? absl::OkStatus()
                                                 : asked.status();
  const v1::Answer& answer = *(*asked)->answer->result();
  question.set_begun(answer.clock());
  if (!answer.listed().empty())
    question.mutable_save()->set_stamp(answer.listed(0).stamp());
  return absl::OkStatus();
}

absl::Status SessionCore::Save(const File& file, const NamedTensors& tensors,
                               absl::Time deadline) {
  const DeadlineScope scope(deadline);
  v1::Question question;
  FARHAND_RETURN_IF_ERROR(EncodeFile(file, *question.mutable_save()));
  for (const auto& [name, tensor] : tensors) {
    FARHAND_RETURN_IF_ERROR(InFile(file.path, CheckTensorName(name)));
    FARHAND_RETURN_IF_ERROR(CheckOwn(tensor));
    question.add_names(name);
  }
  const DeviceInfo& home = tensors.empty() ? *topology().devices.front()
                                           : *tensors.begin()->second.device_;
  FARHAND_RETURN_IF_ERROR(BeginSave(home.worker, question, deadline));
  std::vector<Tensor> gathered;
  std::vector<const TensorHandle*> handles;
  for (const auto& [name, tensor] : tensors) {
    gathered.push_back(tensor.device_->worker == home.worker
                           ? Packed(tensor, deadline)
                           : Transfer(tensor, home, /*as_mirror=*/false));
    handles.push_back(gathered.back().handle_.get());
  }
  return Ask(home.worker, std::move(question), handles, deadline).status();
}

}  // namespace farhand::internal
