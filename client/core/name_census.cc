#include "client/core/name_census.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"

namespace farhand::internal {
namespace {

// When a tensor's publishing began. An older worker says only when it ended.
uint64_t BeginningOf(const v1::Listed& listed) {
  return listed.begun() != 0 ? listed.begun() : listed.stamp();
}

}  // namespace

absl::StatusOr<NameCensus> NameCensus::Take(Dispatcher& dispatcher,
                                            const Topology& members,
                                            v1::Question question,
                                            absl::Time deadline) {
  return AskAll(dispatcher, members, std::move(question), deadline, nullptr);
}

// Workers answer at different moments, so one round could miss a name that
// leaves a worker before it answers, and reaches the other just after. Hence
// two rounds. Between them the name is on some worker, and in the second round
// that worker either still has it or has watched it leave.
absl::StatusOr<NameCensus> NameCensus::FindEverywhere(Dispatcher& dispatcher,
                                                      const Topology& members,
                                                      v1::Question find,
                                                      absl::Time deadline) {
  if (members.workers.size() == 1)
    return Take(dispatcher, members, std::move(find), deadline);
  find.mutable_find()->set_watch(true);
  FARHAND_ASSIGN_OR_RETURN(NameCensus first,
                           Take(dispatcher, members, find, deadline));
  if (!find.find().by_prefix() &&
      first.Missing({find.names().begin(), find.names().end()}).empty())
    return first;
  find.mutable_find()->set_watch(false);
  FARHAND_ASSIGN_OR_RETURN(NameCensus second,
                           AskAll(dispatcher, members, find, deadline, &first));
  second.lost_.Update(first.lost_);
  return second;
}

absl::StatusOr<NameCensus> NameCensus::AskAll(Dispatcher& dispatcher,
                                              const Topology& members,
                                              v1::Question question,
                                              absl::Time deadline,
                                              const NameCensus* watch) {
  NameCensus census;
  std::vector<QuestionPtr> questions;
  for (const WorkerPtr& worker : members.workers) {
    if (watch != nullptr) {
      const AskedQuestion* const earlier = watch->AnswerOf(worker->index);
      if (earlier == nullptr) continue;
      question.mutable_find()->set_since(earlier->token());
    }
    absl::StatusOr<QuestionPtr> asked =
        AskedQuestion::Ask(dispatcher, worker->index, question);
    census.lost_.Update(asked.status());
    if (asked.ok()) questions.push_back(*std::move(asked));
  }
  for (QuestionPtr& asked : questions) {
    const absl::Status status = asked->Wait(deadline);
    if (absl::IsDeadlineExceeded(status) || absl::IsCancelled(status))
      return WithContext("waiting for " + asked->worker().label(), status);
    census.lost_.Update(status);
    if (status.ok())
      FARHAND_RETURN_IF_ERROR(census.Record(std::move(asked), members));
  }
  return census;
}

absl::Status NameCensus::Record(QuestionPtr question, const Topology& members) {
  const WorkerInfo& worker = question->worker();
  for (int i = 0; i < question->answer().listed_size(); ++i) {
    const v1::Listed& listed = question->answer().listed(i);
    const auto device =
        std::ranges::find_if(members.devices, [&](const DevicePtr& each) {
          return each->worker == worker.index && each->index == listed.device();
        });
    if (device == members.devices.end())
      return Invalid(worker.label(), " listed an unknown device");
    const Entry entry = {question, i, device->get()};
    Entry& best = newest_.try_emplace(listed.name(), entry).first->second;
    if (BeginningOf(listed) > BeginningOf(best.listed())) best = entry;
  }
  answered_.push_back(std::move(question));
  return absl::OkStatus();
}

const AskedQuestion* NameCensus::AnswerOf(int worker) const {
  const auto found = std::ranges::find(
      answered_, worker,
      [](const QuestionPtr& question) { return question->worker().index; });
  return found == answered_.end() ? nullptr : found->get();
}

std::vector<std::string> NameCensus::Missing(
    std::vector<std::string> names) const {
  std::erase_if(
      names, [&](const std::string& name) { return newest_.contains(name); });
  return names;
}

absl::Status NameCensus::ErrorFor(std::string_view doing,
                                  std::string_view missing) const {
  return lost_.ok()
             ? absl::NotFoundError("no tensor is published as " +
                                   Quote(missing))
             : WithContext(absl::StrCat(doing, " ", Quote(missing)), lost_);
}

}  // namespace farhand::internal
