#ifndef FARHAND_CLIENT_CORE_NAME_CENSUS_H_
#define FARHAND_CLIENT_CORE_NAME_CENSUS_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/stream/asked_question.h"

namespace farhand::internal {

// What all of a session's workers answered to one question about names. While
// it lives, the workers keep the tensors that they listed.
class NameCensus {
 public:
  // Where one name was listed.
  struct Entry {
    const v1::Listed& listed() const {
      return question->answer().listed(index);
    }

    QuestionPtr question;
    int index;  // In the answer's list.
    const DeviceInfo* device;
  };

  // Puts the question to every worker at once, and blocks for their answers. A
  // worker that is dead does not fail the call; see lost().
  static absl::StatusOr<NameCensus> Take(Dispatcher& dispatcher,
                                         const Topology& members,
                                         v1::Question question,
                                         absl::Time deadline);

  // The same for a Find, but such that a name which is moving between two
  // workers cannot be missed by both.
  static absl::StatusOr<NameCensus> FindEverywhere(Dispatcher& dispatcher,
                                                   const Topology& members,
                                                   v1::Question find,
                                                   absl::Time deadline);

  // Each name's newest value. A name is on two workers while it moves, and for
  // longer if it was published by sessions that did not have both workers.
  const std::map<std::string_view, Entry>& newest() const { return newest_; }

  const std::vector<QuestionPtr>& answered() const { return answered_; }
  // Null if that worker did not answer.
  const AskedQuestion* AnswerOf(int worker) const;
  // OK if every worker answered, and otherwise why one did not.
  const absl::Status& lost() const { return lost_; }

  // Those of `names` that no worker listed.
  std::vector<std::string> Missing(std::vector<std::string> names) const;
  // The error for such a name, met while `doing` something to it. That is
  // NotFound only if every worker answered.
  absl::Status ErrorFor(std::string_view doing, std::string_view missing) const;

 private:
  // With `watch`, asks only the workers that answered that census, and has each
  // also list the names that have moved away from it since.
  static absl::StatusOr<NameCensus> AskAll(Dispatcher& dispatcher,
                                           const Topology& members,
                                           v1::Question question,
                                           absl::Time deadline,
                                           const NameCensus* watch);
  absl::Status Record(QuestionPtr question, const Topology& members);

  std::vector<QuestionPtr> answered_;
  std::map<std::string_view, Entry> newest_;
  absl::Status lost_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_NAME_CENSUS_H_
