#include "client/core/file_client.h"

#include <algorithm>
#include <climits>
#include <set>
#include <utility>

#include "base/deadline_scope.h"
#include "base/errors.h"
#include "client/stream/transaction.h"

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
// in the answer's order, which is the best one for the worker to read them in.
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

// The rows of a listed tensor that Python's slice would choose. The step must
// be positive.
absl::StatusOr<RowChoice> ChooseRows(const v1::Listed& tensor,
                                     const Range& range) {
  if (tensor.shape().empty()) {
    return tensor.name().empty()
               ? Invalid("its array is 0-d, and so has no rows")
               : Invalid("tensor ", Quote(tensor.name()),
                         " is 0-d, and so has no rows; choose the others by "
                         "their keys");
  }
  const int64_t height = std::max<int64_t>(tensor.shape(0), 0);
  const auto clip = [height](int64_t index) -> uint64_t {
    return std::clamp<int64_t>(index < 0 ? index + height : index, 0, height);
  };
  const uint64_t start = clip(range.start.value_or(0));
  const uint64_t stop = clip(range.stop.value_or(height));
  const uint64_t step = range.step;
  return RowChoice{start, start < stop ? (stop - start - 1) / step + 1 : 0,
                   step};
}

// A tensor to read, by its index in the answer to an Open.
struct PlannedRead {
  int index;
  std::optional<RowChoice> rows;
};

absl::StatusOr<std::vector<PlannedRead>> PlanReads(
    const v1::Answer& opened,
    const std::optional<std::vector<std::string>>& keys,
    const std::optional<Range>& rows) {
  FARHAND_ASSIGN_OR_RETURN(const std::vector<int> chosen,
                           ChooseTensors(opened, keys));
  std::vector<PlannedRead> reads;
  for (const int index : chosen) {
    reads.push_back({index});
    if (!rows.has_value()) continue;
    FARHAND_ASSIGN_OR_RETURN(reads.back().rows,
                             ChooseRows(opened.listed(index), *rows));
  }
  return reads;
}

}  // namespace

absl::Status FileClient::CheckCanRead(std::string_view what,
                                      const WorkerFile& file, int worker) {
  Transaction transaction(dispatcher_);
  const Link& link = transaction.links().Latest(worker);
  if (link.terms().version >= kVersionWithShards) return absl::OkStatus();
  return InFile(file.path, absl::UnimplementedError(absl::StrCat(
                               link.worker().label(), " is Farhand ",
                               Quote(link.terms().release),
                               ", which cannot read ", what, "; upgrade it")));
}

absl::StatusOr<QuestionPtr> FileClient::Open(
    const WorkerFile& file, const DeviceInfo& device,
    const std::optional<std::vector<std::string>>& keys, absl::Time deadline) {
  v1::Question question;
  FARHAND_RETURN_IF_ERROR(EncodeFile(file, *question.mutable_open()));
  const bool sharded = file.format == FileFormat::kCheckpoint;
  if (sharded && keys.has_value()) {
    // A question with no names would open every shard.
    if (keys->empty())
      question.mutable_open()->set_format(
          static_cast<uint32_t>(FileFormat::kIndexAlone));
    for (const std::string& key : *keys) {
      FARHAND_RETURN_IF_ERROR(InFile(file.path, CheckTensorName(key)));
      question.add_names(key);
    }
  }
  absl::StatusOr<QuestionPtr> opened = AskedQuestion::AskAndWait(
      dispatcher_, device.worker, std::move(question), {}, deadline);
  if (sharded && (opened.ok() || absl::IsUnimplemented(opened.status())))
    FARHAND_RETURN_IF_ERROR(
        CheckCanRead("a sharded checkpoint", file, device.worker));
  return opened;
}

absl::StatusOr<std::vector<std::string>> FileClient::KeysOf(
    const WorkerFile& file, const Device& device, absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(const DeviceInfo* const resolved,
                           members_.Resolve(device));
  std::vector<std::string> keys;
  FARHAND_ASSIGN_OR_RETURN(const QuestionPtr opened,
                           Open(file, *resolved, keys, deadline));
  for (const v1::Listed& listed : opened->answer().listed())
    keys.push_back(listed.name());
  return keys;
}

absl::StatusOr<Tensor> FileClient::LoadNpy(std::string_view path,
                                           const Device& device,
                                           const std::optional<Range>& rows,
                                           absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(const NamedTensors loaded,
                           Load({path, FileFormat::kNpy}, device,
                                std::vector<std::string>{""}, rows, deadline));
  return loaded.begin()->second;
}

absl::StatusOr<NamedTensors> FileClient::Load(
    const WorkerFile& file, const Device& device,
    const std::optional<std::vector<std::string>>& keys,
    const std::optional<Range>& rows, absl::Time deadline) {
  if (rows.has_value() && rows->step < 1)
    return InFile(
        file.path,
        Invalid("the step of the rows must be positive, not ", rows->step));
  FARHAND_ASSIGN_OR_RETURN(const DeviceInfo* const resolved,
                           members_.Resolve(device));
  FARHAND_ASSIGN_OR_RETURN(const QuestionPtr opened,
                           Open(file, *resolved, keys, deadline));
  if (rows.has_value())
    FARHAND_RETURN_IF_ERROR(
        CheckCanRead("only some rows", file, resolved->worker));
  FARHAND_ASSIGN_OR_RETURN(
      const std::vector<PlannedRead> reads,
      InFile(file.path, PlanReads(opened->answer(), keys, rows)));

  const auto& listed = opened->answer().listed();
  NamedTensors loaded;
  for (const auto& [i, its_rows] : reads) {
    FARHAND_ASSIGN_OR_RETURN(HandlePtr handle,
                             opened->Attach(i, *resolved, deadline, its_rows));
    loaded[listed[i].name()] =
        tensors_.Issued(*resolved, std::move(handle), listed[i].strided());
  }
  for (const PlannedRead& read : reads) {
    FARHAND_RETURN_IF_ERROR(
        data_.Wait(loaded[listed[read.index].name()], deadline).status());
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
