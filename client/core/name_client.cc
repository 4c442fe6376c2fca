#include "client/core/name_client.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "client/core/name_census.h"
#include "ops/signature_codec.h"

namespace farhand::internal {
namespace {

absl::StatusOr<v1::Question> QuestionAbout(
    const std::vector<std::string>& names) {
  v1::Question question;
  for (const std::string& name : names) {
    if (name.empty()) return Invalid("a name cannot be empty");
    FARHAND_RETURN_IF_ERROR(CheckTensorName(name));
    question.add_names(name);
  }
  return question;
}

}  // namespace

// Three steps: note the older values that other workers have under these names,
// publish, and remove exactly the values that were noted. So a name is never
// missing, and two publishers cannot each remove the other's value.
absl::Status NameClient::Publish(const NamedTensors& tensors,
                                 absl::Time deadline) {
  std::vector<std::string> names;
  std::vector<Tensor> packed;
  std::vector<const TensorHandle*> handles;
  for (const auto& [name, tensor] : tensors) {
    FARHAND_RETURN_IF_ERROR(tensors_.CheckUsable(tensor));
    names.push_back(name);
    handles.push_back(
        HandleOf(packed.emplace_back(ops_.Packed(tensor, deadline))).get());
  }
  if (tensors.empty()) return absl::OkStatus();
  const int home = HomeOf(tensors.begin()->second).worker;
  FARHAND_ASSIGN_OR_RETURN(v1::Question question, QuestionAbout(names));
  question.mutable_find();
  FARHAND_ASSIGN_OR_RETURN(
      const NameCensus older,
      NameCensus::Take(dispatcher_, members_.topology(), question, deadline));

  // The worker may get the publish long after this caller has given up, and
  // must then not replace a later value. So the publish carries the worker's
  // time from a round trip that the caller did wait for.
  if (const AskedQuestion* const at_home = older.AnswerOf(home))
    question.set_begun(at_home->answer().clock());
  question.mutable_publish();
  FARHAND_ASSIGN_OR_RETURN(const QuestionPtr published,
                           AskedQuestion::AskAndWait(
                               dispatcher_, home, question, handles, deadline));
  // A later publish got there first, and cleans up the other workers itself.
  if (!published->answer().listed().empty()) return absl::OkStatus();

  for (const QuestionPtr& other : older.answered()) {
    const auto& listed = other->answer().listed();
    if (listed.empty() || other->worker().index == home) continue;
    question.mutable_unpublish()->set_up_to_stamp(
        std::ranges::max_element(listed, {}, &v1::Listed::stamp)->stamp());
    // If the old value stays, lookups still prefer the newer one.
    AskedQuestion::AskAndWait(dispatcher_, other->worker().index, question, {},
                              deadline)
        .IgnoreError();
  }
  return absl::OkStatus();
}

absl::StatusOr<NamedTensors> NameClient::Lookup(
    const std::vector<std::string>& names, absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(v1::Question question, QuestionAbout(names));
  question.mutable_find();
  FARHAND_ASSIGN_OR_RETURN(
      const NameCensus census,
      NameCensus::FindEverywhere(dispatcher_, members_.topology(), question,
                                 deadline));
  if (const auto missing = census.Missing(names); !missing.empty())
    return census.ErrorFor("looking up", missing[0]);

  NamedTensors found;
  for (const std::string& name : names) {
    const NameCensus::Entry& entry = census.newest().at(name);
    FARHAND_ASSIGN_OR_RETURN(
        HandlePtr handle,
        entry.question->Attach(entry.index, *entry.device, deadline));
    found[name] = tensors_.Issued(*entry.device, std::move(handle),
                                  entry.listed().strided());
  }
  return found;
}

absl::Status NameClient::Unpublish(const std::vector<std::string>& names,
                                   absl::Time deadline) {
  // A name that is moving between workers can escape one round of removals. So
  // this goes on until each name has been removed, or is truly nowhere.
  for (std::vector<std::string> left = names;;) {
    FARHAND_ASSIGN_OR_RETURN(v1::Question question, QuestionAbout(left));
    question.mutable_unpublish();
    FARHAND_ASSIGN_OR_RETURN(
        const NameCensus removed,
        NameCensus::Take(dispatcher_, members_.topology(), question, deadline));
    left = removed.Missing(std::move(left));
    if (left.empty()) return absl::OkStatus();
    question.mutable_find();
    FARHAND_ASSIGN_OR_RETURN(
        const NameCensus found,
        NameCensus::FindEverywhere(dispatcher_, members_.topology(), question,
                                   deadline));
    if (const auto missing = found.Missing(left); !missing.empty())
      return found.ErrorFor("unpublishing", missing[0]);
  }
}

absl::StatusOr<std::vector<PublishedTensor>> NameClient::List(
    const std::string& prefix, absl::Time deadline) {
  FARHAND_RETURN_IF_ERROR(CheckTensorName(prefix));
  v1::Question question;
  question.add_names(prefix);
  question.mutable_find()->set_by_prefix(true);
  FARHAND_ASSIGN_OR_RETURN(
      const NameCensus census,
      NameCensus::FindEverywhere(dispatcher_, members_.topology(), question,
                                 deadline));
  FARHAND_RETURN_IF_ERROR(census.lost());
  std::vector<PublishedTensor> all;
  for (const auto& [name, entry] : census.newest()) {
    FARHAND_ASSIGN_OR_RETURN(TensorSpec spec, DecodeSpec(entry.listed()));
    all.push_back({std::string(name), spec.dtype, std::move(spec.shape),
                   TensorAccess::Wrap(*entry.device)});
  }
  return all;
}

}  // namespace farhand::internal
