#include "client/profiler/profiler.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/time/clock.h"
#include "base/errors.h"
#include "client/core/session_core.h"
#include "client/profiler/caller_lines.h"
#include "client/profiler/profiled_worker.h"
#include "client/stream/transaction.h"
#include "client/trace/chrome_trace.h"
#include "client/trace/clock_alignment.h"
#include "client/trace/summary.h"

namespace farhand::internal {
namespace {

// Round trips to each worker, at each end of the profile.
constexpr int kClockSamples = 4;

Dispatcher& DispatcherOf(const Session& session) {
  return TensorAccess::core(session).dispatcher();
}

// Such as "GPU:0", by DeviceInfo::index.
std::vector<std::string> DeviceNames(const Topology& members,
                                     const WorkerInfo& worker) {
  constexpr std::string_view kPrefix = "/device:";
  std::vector<std::string> names(worker.num_devices);
  for (const DevicePtr& device : members.devices) {
    if (device->worker != worker.index) continue;
    const size_t prefix = device->name.rfind(kPrefix);
    names[device->index] = device->name.substr(
        prefix == std::string::npos ? 0 : prefix + kPrefix.size());
  }
  return names;
}

}  // namespace

Profiler::Profiler(const Session& session, int64_t origin)
    : session_(session), origin_(origin) {}

Profiler::~Profiler() {
  if (!released_) Release();
}

absl::StatusOr<std::unique_ptr<Profiler>> Profiler::Start(
    const Session& session, std::function<std::string()> find_line) {
  Dispatcher& dispatcher = DispatcherOf(session);
  if (absl::Status closed = Transaction(dispatcher).links().closed();
      !closed.ok())
    return closed;
  const std::optional<int64_t> origin = dispatcher.log().Start(
      find_line != nullptr ? std::move(find_line) : CallerAddress);
  if (!origin.has_value()) {
    return absl::FailedPreconditionError(
        "the session is already being profiled; it can have only one profile "
        "at a time");
  }
  std::unique_ptr<Profiler> profiler(new Profiler(session, *origin));
  const absl::Time deadline = absl::Now() + kShortWait;
  profiler->AddNewLinks(deadline);
  for (const auto& worker : profiler->workers_) worker->Begin();
  profiler->SampleClocks(deadline);
  return profiler;
}

void Profiler::Drain(absl::Time deadline) {
  End();
  for (const auto& worker : workers_) worker->AwaitEnd(deadline);
}

Profiler::Result Profiler::Finish(int fd) {
  End();
  Trace trace = {.duration = SteadyNanos() - origin_};
  trace.processes.emplace_back();
  SampleClocks(absl::Now() + kShortWait);
  for (const auto& worker : workers_) worker->Take(trace);
  trace.processes.front() = Release();
  LookUpCallers(trace.processes.front());

  for (const TraceProcess& process : trace.processes) {
    if (process.dropped == 0) continue;
    trace.notes.push_back(absl::StrCat(
        process.name, " dropped its last ", process.dropped, " events, after ",
        process.events.size(),
        ". The tables and the trace lack them; profile less work."));
  }
  AlignClocks(trace);
  return {Summarize(trace), WriteChromeTrace(trace, fd)};
}

void Profiler::AddNewLinks(absl::Time deadline) {
  Dispatcher& dispatcher = DispatcherOf(session_);
  const Topology& members = TensorAccess::core(session_).members().topology();
  for (const WorkerPtr& member : members.workers) {
    LinkPtr link = Transaction(dispatcher)
                       .links()
                       .Latest(member->index)
                       .shared_from_this();
    if (std::ranges::any_of(workers_, [&](const auto& worker) {
          return &worker->link() == link.get();
        }))
      continue;
    // If the worker's earlier link never recorded, nothing was lost with it.
    std::erase_if(workers_, [&](const auto& worker) {
      return &worker->link().worker() == member.get() && !worker->can_record();
    });
    workers_
        .emplace_back(std::make_unique<ProfiledWorker>(
            dispatcher, std::move(link), DeviceNames(members, *member),
            origin_))
        ->AwaitWelcome(deadline);
  }
}

void Profiler::End() {
  if (std::exchange(ended_, true)) return;
  AddNewLinks(absl::Now() + kShortWait);
  for (const auto& worker : workers_) worker->AskForEnd();
}

void Profiler::SampleClocks(absl::Time deadline) {
  const absl::Time generous = absl::Now() + ProfiledWorker::kLongestAnswer;
  for (int round = 0; round < kClockSamples; ++round) {
    for (const auto& worker : workers_) worker->AskForClock();
    // A worker that has just finished is alive, though its link may be slow.
    for (const auto& worker : workers_)
      worker->AwaitClock(worker->ended() ? generous : deadline);
  }
}

TraceProcess Profiler::Release() {
  released_ = true;
  AddNewLinks(absl::InfinitePast());
  // The next profile's entries must come after these.
  for (const auto& worker : workers_) worker->Discard();
  return DispatcherOf(session_).log().Stop();
}

}  // namespace farhand::internal
