#ifndef FARHAND_CLIENT_PROFILER_PROFILED_WORKER_H_
#define FARHAND_CLIENT_PROFILER_PROFILED_WORKER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/stream/dispatcher.h"
#include "client/trace/trace.h"

namespace farhand::internal {

// The client's side of the recording on one link; see v1::ProfileStep. Each
// step has one method that asks and one that waits, so that all workers can
// take it at once. After a failure, the later steps do nothing, and Take()
// leaves a note. Thread-compatible.
class ProfiledWorker {
 public:
  // How long a worker that has shown itself alive may take over one answer.
  static constexpr absl::Duration kLongestAnswer = absl::Seconds(10);

  // `devices` names the worker's, such as "GPU:0". `origin` is the start of the
  // profile, by SteadyNanos().
  ProfiledWorker(Dispatcher& dispatcher, LinkPtr link,
                 std::vector<std::string> devices, int64_t origin);

  const Link& link() const { return *link_; }
  bool can_record() const { return can_record_; }

  // Waits to learn whether the worker can record. Call it first.
  void AwaitWelcome(absl::Time deadline);
  // A link that was opened during the profile has begun by its hello.
  void Begin();

  // Does nothing while an earlier reading is unanswered.
  void AskForClock();
  void AwaitClock(absl::Time deadline);

  void AskForEnd();
  void AwaitEnd(absl::Time deadline);
  // Whether the worker has finished all the work of the profile.
  bool ended() const { return ended_; }

  // Adds the worker's process and its notes. It waits for the events only if
  // the worker has answered AskForClock() since AskForEnd().
  void Take(Trace& trace);
  // Has the worker free its recording. Does not wait.
  void Discard();

 private:
  // The answer resolves with an error if the link is lost.
  AnswerPtr Ask(v1::ProfileStep step);
  // Returns whether a sound answer came in time.
  bool Await(const AnswerPtr& answer, absl::Time deadline);
  void TakeEvents(std::vector<std::string>& notes);
  void Fail(const absl::Status& error);

  Dispatcher& dispatcher_;
  const LinkPtr link_;
  const std::vector<std::string> devices_;
  const int64_t origin_;

  bool can_record_ = false;
  std::string failure_;  // Empty while all is well.
  TraceProcess process_;
  std::shared_ptr<Future<ClockSample>> clock_;
  AnswerPtr end_;
  bool ending_ = false;
  bool ended_ = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_PROFILER_PROFILED_WORKER_H_
