#include "client/profiler/profiled_worker.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/errors.h"
#include "client/stream/transaction.h"
#include "client/trace/worker_trace.h"

namespace farhand::internal {

ProfiledWorker::ProfiledWorker(Dispatcher& dispatcher, LinkPtr link,
                               std::vector<std::string> devices, int64_t origin)
    : dispatcher_(dispatcher),
      link_(std::move(link)),
      devices_(std::move(devices)),
      origin_(origin),
      process_{.name = link_->worker().name,
               .address = link_->worker().address} {}

void ProfiledWorker::AwaitWelcome(absl::Time deadline) {
  Transaction transaction(dispatcher_);
  if (const absl::Status welcomed = transaction.AwaitWelcome(*link_, deadline);
      !welcomed.ok())
    return Fail(welcomed);
  // An older worker would reject the entries, which would lose the link.
  can_record_ = link_->terms().version >= kVersionWithProfiles;
  if (!can_record_) {
    failure_ = absl::StrCat("it runs Farhand ", Quote(link_->terms().release),
                            ", from before profiles; upgrade it");
  }
}

void ProfiledWorker::Begin() {
  Transaction transaction(dispatcher_);
  if (can_record_ && link_->alive())
    transaction.Batch(*link_).Append(v1::PROFILE, {0, v1::PROFILE_BEGIN});
}

void ProfiledWorker::AskForClock() {
  if (!failure_.empty() || clock_ != nullptr) return;
  clock_ = std::make_shared<Future<ClockSample>>();
  const int64_t asked = SteadyNanos() - origin_;
  const AnswerPtr answer = Ask(v1::PROFILE_CLOCK);
  // The time is read on the thread that brings the answer. The caller may be
  // waiting for another worker then.
  answer->OnResolved([answer, clock = clock_, asked, origin = origin_] {
    if (answer->failed()) {
      clock->Resolve(answer->result().status());
      return;
    }
    const uint64_t reading =
        std::min<uint64_t>(answer->result()->trace().clock(), kLatestTraceTime);
    clock->Resolve(ClockSample{{asked, SteadyNanos() - origin},
                               static_cast<int64_t>(reading)});
  });
}

void ProfiledWorker::AwaitClock(absl::Time deadline) {
  if (clock_ == nullptr) return;
  clock_->Wait(deadline).IgnoreError();
  if (!clock_->resolved()) return;
  const absl::StatusOr<ClockSample> sample = clock_->result();
  clock_ = nullptr;
  if (!sample.ok()) return Fail(sample.status());
  (ending_ ? process_.last_samples : process_.first_samples).push_back(*sample);
}

void ProfiledWorker::AskForEnd() {
  ending_ = true;
  clock_ = nullptr;
  if (failure_.empty()) end_ = Ask(v1::PROFILE_END);
}

void ProfiledWorker::AwaitEnd(absl::Time deadline) {
  ended_ = end_ != nullptr && Await(end_, deadline);
}

void ProfiledWorker::Take(Trace& trace) {
  if (process_.last_samples.empty()) Fail(absl::DeadlineExceededError(""));
  if (failure_.empty()) TakeEvents(trace.notes);
  if (!failure_.empty()) {
    trace.notes.push_back(absl::StrCat("Events of ", link_->worker().label(),
                                       " are missing: ", failure_));
  }
  // A worker that has come back takes the place of its lost link.
  std::erase_if(trace.processes, [&](const TraceProcess& earlier) {
    return earlier.name == process_.name;
  });
  trace.processes.push_back(std::move(process_));
}

void ProfiledWorker::TakeEvents(std::vector<std::string>& notes) {
  const std::string label = link_->worker().label();
  if (!ended_ && !end_->resolved()) {
    notes.push_back(label +
                    " had not finished its work when the profile ended. That "
                    "work is missing.");
  }
  WorkerTraceReader reader(process_, devices_);
  uint64_t cancelled = 0;
  for (bool more = true; more;) {
    const AnswerPtr answer = Ask(v1::PROFILE_TAKE);
    if (const absl::Status taken = answer->Wait(absl::Now() + kLongestAnswer);
        !taken.ok()) {
      Fail(taken);
      break;
    }
    more = reader.Add(answer->result()->trace());
    cancelled = answer->result()->trace().cancelled();
  }
  reader.Finish();
  if (cancelled > 0) {
    notes.push_back(absl::StrCat(
        label, " skipped ", cancelled, cancelled == 1 ? " op" : " ops",
        " whose results the program had already let go of."));
  }
}

void ProfiledWorker::Discard() {
  Transaction transaction(dispatcher_);
  // The welcome may have come since AwaitWelcome() gave up.
  if (link_->alive() && link_->welcomed() &&
      link_->terms().version >= kVersionWithProfiles)
    transaction.Batch(*link_).Append(v1::PROFILE, {0, v1::PROFILE_DISCARD});
}

AnswerPtr ProfiledWorker::Ask(v1::ProfileStep step) {
  {
    Transaction transaction(dispatcher_);
    if (link_->alive()) {
      const uint64_t token = transaction.MintToken();
      transaction.Batch(*link_).Append(v1::PROFILE,
                                       {token, static_cast<uint64_t>(step)});
      transaction.Flush(*link_);
      return link_->awaited().AddAnswer(token);
    }
  }
  auto lost = std::make_shared<Future<v1::Answer>>();
  lost->Resolve(link_->status());
  return lost;
}

bool ProfiledWorker::Await(const AnswerPtr& answer, absl::Time deadline) {
  const absl::Status status = answer->Wait(deadline);
  if (answer->failed()) Fail(answer->result().status());
  return status.ok();
}

void ProfiledWorker::Fail(const absl::Status& error) {
  if (!failure_.empty()) return;
  failure_ = absl::IsDeadlineExceeded(error) || error.message().empty()
                 ? "it did not answer in time"
                 : error.message();
}

}  // namespace farhand::internal
