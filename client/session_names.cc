// Published tensors. Each worker has a table of its own, and the client makes
// them look like one.

#include <algorithm>
#include <map>
#include <utility>

#include "base/errors.h"
#include "base/status_macros.h"
#include "client/session_core.h"
#include "ops/signature_codec.h"

namespace farhand::internal {
namespace {

absl::StatusOr<v1::Question> About(const std::vector<std::string>& names) {
  v1::Question question;
  for (const std::string& name : names) {
    if (name.empty()) return Invalid("a name cannot be empty");
    FARHAND_RETURN_IF_ERROR(CheckTensorName(name));
    question.add_names(name);
  }
  return question;
}

absl::Status NoSuchName(std::string_view name) {
  return absl::NotFoundError("no tensor is published as " + Quote(name));
}

}  // namespace

// What the workers said to one question.
struct SessionCore::Census {
  struct Entry {
    const v1::Listed& listed() const {
      return inquiry->answer->result()->listed(index);
    }

    Dispatcher::InquiryPtr inquiry;
    int index;
    const DeviceInfo* device;
  };

  // Null if every name was listed, and else one that was not.
  const std::string* Missing(const std::vector<std::string>& names) const {
    const auto name = std::ranges::find_if(
        names, [&](const std::string& each) { return !newest.contains(each); });
    return name == names.end() ? nullptr : &*name;
  }

  std::vector<Dispatcher::InquiryPtr> answered;
  // A name is on two workers while it moves, and for longer if it was published
  // by sessions that did not see both.
  std::map<std::string_view, Entry> newest;
  absl::Status lost;  // Why a worker did not answer, if one did not.
};

absl::StatusOr<SessionCore::Census> SessionCore::AskAll(
    const v1::Question& question, absl::Time deadline, int except) {
  const Topology& members = topology();
  Census census;
  std::vector<Dispatcher::InquiryPtr> inquiries;
  for (const WorkerPtr& worker : members.workers) {
    if (worker->index == except) continue;
    absl::StatusOr<Dispatcher::InquiryPtr> inquiry =
        dispatcher_->Ask(worker->index, question);
    census.lost.Update(inquiry.status());
    if (inquiry.ok()) inquiries.push_back(*std::move(inquiry));
  }
  for (Dispatcher::InquiryPtr& inquiry : inquiries) {
    const WorkerInfo& worker = *inquiry->link->worker;
    const absl::Status status = inquiry->answer->Wait(deadline);
    if (absl::IsDeadlineExceeded(status) || absl::IsCancelled(status))
      return WithContext("waiting for " + worker.label(), status);
    census.lost.Update(status);
    if (!status.ok()) continue;
    for (int i = 0; i < inquiry->answer->result()->listed_size(); ++i) {
      const v1::Listed& listed = inquiry->answer->result()->listed(i);
      const auto device =
          std::ranges::find_if(members.devices, [&](const DevicePtr& each) {
            return each->worker == worker.index &&
                   each->index == listed.device();
          });
      if (device == members.devices.end())
        return Invalid(worker.label(), " listed an unknown device");
      const Census::Entry entry = {inquiry, i, device->get()};
      Census::Entry& best =
          census.newest.try_emplace(listed.name(), entry).first->second;
      if (listed.stamp() > best.listed().stamp()) best = entry;
    }
    census.answered.push_back(std::move(inquiry));
  }
  return census;
}

absl::StatusOr<Dispatcher::InquiryPtr> SessionCore::Ask(
    int worker, v1::Question question,
    absl::Span<const TensorHandle* const> tensors, absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(
      Dispatcher::InquiryPtr inquiry,
      dispatcher_->Ask(worker, std::move(question), tensors));
  const absl::Status status = inquiry->answer->Wait(deadline);
  if (status.ok()) return inquiry;
  return inquiry->answer->failed()
             ? status
             : WithContext("waiting for " + inquiry->link->worker->label(),
                           status);
}

absl::StatusOr<Tensor> SessionCore::Attach(const Dispatcher::Inquiry& inquiry,
                                           int index, const DeviceInfo& device,
                                           absl::Time deadline) {
  const v1::Listed& listed = inquiry.answer->result()->listed(index);
  FARHAND_ASSIGN_OR_RETURN(const TensorSpec spec, DecodeSpec(listed));
  FARHAND_ASSIGN_OR_RETURN(
      HandlePtr handle,
      dispatcher_->IssueAttach(inquiry, index, device, spec, deadline));
  Tensor tensor = MakeTensor(device, std::move(handle), spec);
  tensor.maybe_strided_ = listed.strided();
  return tensor;
}

absl::Status SessionCore::CheckOwn(const Tensor& tensor) const {
  FARHAND_RETURN_IF_ERROR(tensor.status());
  return tensor.session_.get() == this
             ? absl::OkStatus()
             : Invalid("the tensor belongs to another session");
}

// Older values on other workers are noted first and removed last, so the name
// is never missing, and two publishers cannot each remove the other's.
absl::Status SessionCore::Publish(const NamedTensors& tensors,
                                  absl::Time deadline) {
  std::vector<std::string> names;
  std::vector<Tensor> packed;
  std::vector<const TensorHandle*> handles;
  for (const auto& [name, tensor] : tensors) {
    FARHAND_RETURN_IF_ERROR(CheckOwn(tensor));
    names.push_back(name);
    handles.push_back(
        packed.emplace_back(Packed(tensor, deadline)).handle_.get());
  }
  if (tensors.empty()) return absl::OkStatus();
  const int home = tensors.begin()->second.device_->worker;
  FARHAND_ASSIGN_OR_RETURN(v1::Question question, About(names));
  question.mutable_find();
  FARHAND_ASSIGN_OR_RETURN(const Census older,
                           AskAll(question, deadline, home));
  question.mutable_publish();
  FARHAND_RETURN_IF_ERROR(Ask(home, question, handles, deadline).status());

  for (const Dispatcher::InquiryPtr& inquiry : older.answered) {
    const auto& listed = inquiry->answer->result()->listed();
    if (listed.empty()) continue;
    question.mutable_unpublish()->set_up_to_stamp(
        std::ranges::max_element(listed, {}, &v1::Listed::stamp)->stamp());
    // If this fails, the newer stamp still wins.
    Ask(inquiry->link->worker->index, question, {}, deadline).IgnoreError();
  }
  return absl::OkStatus();
}

absl::StatusOr<NamedTensors> SessionCore::Lookup(
    const std::vector<std::string>& names, absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(v1::Question question, About(names));
  question.mutable_find();
  FARHAND_ASSIGN_OR_RETURN(Census census, AskAll(question, deadline));
  // Workers answer at different moments, so a name that moves can slip between
  // them. To do that again it must move again.
  constexpr int kMostLooks = 4;
  for (int looks = 1; looks < kMostLooks && census.Missing(names) != nullptr &&
                      census.answered.size() > 1 && census.lost.ok();
       ++looks) {
    FARHAND_ASSIGN_OR_RETURN(census, AskAll(question, deadline));
  }
  if (const std::string* const name = census.Missing(names))
    return census.lost.ok()
               ? NoSuchName(*name)
               : WithContext("looking up " + Quote(*name), census.lost);

  NamedTensors found;
  for (const std::string& name : names) {
    const auto& [inquiry, index, device] = census.newest.at(name);
    FARHAND_ASSIGN_OR_RETURN(found[name],
                             Attach(*inquiry, index, *device, deadline));
  }
  return found;
}

absl::Status SessionCore::Unpublish(const std::vector<std::string>& names,
                                    absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(v1::Question question, About(names));
  question.mutable_unpublish();
  FARHAND_ASSIGN_OR_RETURN(const Census removed, AskAll(question, deadline));
  const std::string* const name = removed.Missing(names);
  if (name == nullptr) return absl::OkStatus();
  return removed.lost.ok()
             ? NoSuchName(*name)
             : WithContext("unpublishing " + Quote(*name), removed.lost);
}

absl::StatusOr<std::vector<PublishedTensor>> SessionCore::Names(
    const std::string& prefix, absl::Time deadline) {
  FARHAND_RETURN_IF_ERROR(CheckTensorName(prefix));
  v1::Question question;
  question.add_names(prefix);
  question.mutable_find()->set_by_prefix(true);
  FARHAND_ASSIGN_OR_RETURN(const Census census, AskAll(question, deadline));
  FARHAND_RETURN_IF_ERROR(census.lost);
  std::vector<PublishedTensor> all;
  for (const auto& [name, entry] : census.newest) {
    FARHAND_ASSIGN_OR_RETURN(TensorSpec spec, DecodeSpec(entry.listed()));
    all.push_back({std::string(name), spec.dtype, std::move(spec.shape),
                   Wrap(*entry.device)});
  }
  return all;
}

}  // namespace farhand::internal
