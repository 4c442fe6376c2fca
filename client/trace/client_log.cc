#include "client/trace/client_log.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "proto/protocol.h"

namespace farhand::internal {
namespace {

// Past this many different texts, new source lines are no longer told apart.
constexpr uint32_t kMostTexts = 1 << 16;
// A longer source line loses the start of its path.
constexpr size_t kLongestLine = 512;

}  // namespace

std::optional<int64_t> ClientLog::Start(LineFinder find_line) {
  MutexLock lock(mu_);
  if (on_.exchange(true)) return std::nullopt;
  find_line_ = std::move(find_line);
  process_ = {.name = "client"};
  return origin_ = SteadyNanos();
}

TraceProcess ClientLog::Stop() {
  MutexLock lock(mu_);
  on_ = false;
  return std::exchange(process_, {});
}

void ClientLog::AddWait(std::string_view name, int64_t start) {
  const TimeSpan span = {start, SteadyNanos()};
  LineFinder find_line;
  {
    MutexLock lock(mu_);
    if (!on()) return;
    find_line = find_line_;
  }
  std::string line = find_line();
  if (line.size() > kLongestLine) line.erase(0, line.size() - kLongestLine);
  Add({.kind = TraceEvent::Kind::kWait, .span = span}, name,
      absl::StrCat("thread ", syscall(SYS_gettid)),
      line.empty() ? "(unknown line)" : line);
}

void ClientLog::AddFetch(std::string_view worker, uint64_t id, int64_t bytes,
                         int64_t start) {
  if (start == 0) return;
  Add({.kind = TraceEvent::Kind::kTransfer,
       .span = {start, SteadyNanos()},
       .id = id,
       .bytes = static_cast<uint64_t>(bytes)},
      "fetch", "transfers", absl::StrCat(worker, " -> client"));
}

void ClientLog::Add(TraceEvent event, std::string_view name,
                    std::string_view track, std::string_view detail) {
  MutexLock lock(mu_);
  if (!on() || event.span.start < origin_) return;
  if (process_.events.size() == kMaxTraceEvents) {
    ++process_.dropped;
    return;
  }
  TextTable& texts = process_.texts;
  if (event.kind == TraceEvent::Kind::kWait && texts.size() >= kMostTexts) {
    track = "other threads";
    detail = "(too many lines)";
  }
  event.name = texts.Intern(name);
  event.track = texts.Intern(track);
  event.detail = texts.Intern(detail);
  event.span = {event.span.start - origin_, event.span.end - origin_};
  process_.events.push_back(event);
}

}  // namespace farhand::internal
