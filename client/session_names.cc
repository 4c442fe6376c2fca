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

// When a tensor's publishing began, as far as its worker says.
uint64_t BeginningOf(const v1::Listed& listed) {
  return listed.begun() != 0 ? listed.begun() : listed.stamp();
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

  // Those of `names` that no worker listed.
  std::vector<std::string> Missing(std::vector<std::string> names) const {
    std::erase_if(
        names, [&](const std::string& name) { return newest.contains(name); });
    return names;
  }

  absl::Status ErrorFor(std::string_view doing,
                        std::string_view missing) const {
    return lost.ok()
               ? NoSuchName(missing)
               : WithContext(absl::StrCat(doing, " ", Quote(missing)), lost);
  }

  // Null if that worker did not answer.
  const Dispatcher::Inquiry* AnswerOf(int worker) const {
    const auto found = std::ranges::find(
        answered, worker,
        [](const auto& each) { return each->link->worker->index; });
    return found == answered.end() ? nullptr : found->get();
  }

  std::vector<Dispatcher::InquiryPtr> answered;
  // A name is on two workers while it moves, and for longer if it was published
  // by sessions that did not see both.
  std::map<std::string_view, Entry> newest;
  absl::Status lost;  // Why a worker did not answer, if one did not.
};

absl::StatusOr<SessionCore::Census> SessionCore::AskAll(
    v1::Question question, absl::Time deadline, const Census* watching) {
  const Topology& members = topology();
  Census census;
  std::vector<Dispatcher::InquiryPtr> inquiries;
  for (const WorkerPtr& worker : members.workers) {
    if (watching != nullptr) {
      const Dispatcher::Inquiry* const watch =
          watching->AnswerOf(worker->index);
      if (watch == nullptr) continue;
      question.mutable_find()->set_since(watch->token);
    }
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
      if (BeginningOf(listed) > BeginningOf(best.listed())) best = entry;
    }
    census.answered.push_back(std::move(inquiry));
  }
  return census;
}

// Workers answer at different moments, so a name that moves could be missed by
// each. But between the two rounds it is on some worker, which in the second
// either still has it or has watched it leave.
absl::StatusOr<SessionCore::Census> SessionCore::FindAnywhere(
    v1::Question question, absl::Time deadline) {
  if (topology().workers.size() == 1) return AskAll(question, deadline);
  question.mutable_find()->set_watch(true);
  FARHAND_ASSIGN_OR_RETURN(Census first, AskAll(question, deadline));
  if (!question.find().by_prefix() &&
      first.Missing({question.names().begin(), question.names().end()}).empty())
    return first;
  question.mutable_find()->set_watch(false);
  FARHAND_ASSIGN_OR_RETURN(Census second, AskAll(question, deadline, &first));
  second.lost.Update(first.lost);
  return second;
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
  FARHAND_ASSIGN_OR_RETURN(const Census older, AskAll(question, deadline));
  // The worker may get this long after its caller has given up. So the time at
  // which it began comes from a round trip that the caller still waited for.
  if (const Dispatcher::Inquiry* const at_home = older.AnswerOf(home))
    question.set_begun(at_home->answer->result()->clock());
  question.mutable_publish();
  FARHAND_ASSIGN_OR_RETURN(const Dispatcher::InquiryPtr published,
                           Ask(home, question, handles, deadline));
  // A later publish got there first, and sees to the other workers itself.
  if (!published->answer->result()->listed().empty()) return absl::OkStatus();

  for (const Dispatcher::InquiryPtr& inquiry : older.answered) {
    const auto& listed = inquiry->answer->result()->listed();
    const int worker = inquiry->link->worker->index;
    if (listed.empty() || worker == home) continue;
    question.mutable_unpublish()->set_up_to_stamp(
        std::ranges::max_element(listed, {}, &v1::Listed::stamp)->stamp());
    // If this fails, the newer value still wins.
    Ask(worker, question, {}, deadline).IgnoreError();
  }
  return absl::OkStatus();
}

absl::StatusOr<NamedTensors> SessionCore::Lookup(
    const std::vector<std::string>& names, absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(v1::Question question, About(names));
  question.mutable_find();
  FARHAND_ASSIGN_OR_RETURN(const Census census,
                           FindAnywhere(question, deadline));
  if (const auto missing = census.Missing(names); !missing.empty())
    return census.ErrorFor("looking up", missing[0]);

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
  // A name that is moving can escape the removal, and is then chased.
  for (std::vector<std::string> left = names;;) {
    FARHAND_ASSIGN_OR_RETURN(v1::Question question, About(left));
    question.mutable_unpublish();
    FARHAND_ASSIGN_OR_RETURN(const Census removed, AskAll(question, deadline));
    left = removed.Missing(std::move(left));
    if (left.empty()) return absl::OkStatus();
    question.mutable_find();
    FARHAND_ASSIGN_OR_RETURN(const Census found,
                             FindAnywhere(question, deadline));
    if (const auto missing = found.Missing(left); !missing.empty())
      return found.ErrorFor("unpublishing", missing[0]);
  }
}

absl::StatusOr<std::vector<PublishedTensor>> SessionCore::Names(
    const std::string& prefix, absl::Time deadline) {
  FARHAND_RETURN_IF_ERROR(CheckTensorName(prefix));
  v1::Question question;
  question.add_names(prefix);
  question.mutable_find()->set_by_prefix(true);
  FARHAND_ASSIGN_OR_RETURN(const Census census,
                           FindAnywhere(question, deadline));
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
