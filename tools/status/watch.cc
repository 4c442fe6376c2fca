#include "tools/status/watch.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/errors.h"
#include "base/stopwatch.h"

namespace farhand::internal {
namespace {

constexpr absl::Duration kShortestInterval = absl::Milliseconds(10);
// Rates need two reports, so the first that is shown comes after this pause.
constexpr absl::Duration kFirstInterval = absl::Milliseconds(200);

// The cursor is never hidden, and no other screen is used. So however the
// program ends, the terminal needs no repair, and keeps the last report.
constexpr std::string_view kCursorToTop = "\x1b[H";
constexpr std::string_view kClearRestOfLine = "\x1b[K";
constexpr std::string_view kClearRestOfScreen = "\x1b[J";

bool OutputIsTerminal() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDOUT_FILENO) == 1 &&
         (kind == nullptr || std::string_view(kind) != "dumb");
}

std::string Heading(absl::Duration interval) {
  return absl::StrCat(
      absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::Now(), absl::LocalTimeZone()),
      ", every ", absl::FormatDuration(interval));
}

std::string DrawInPlace(const std::vector<WorkerStatus>& workers,
                        absl::Duration interval) {
  winsize size = {};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  // The heading takes a row, and the cursor rests on another. Clearing the rest
  // of a full line would erase its last character.
  const Screen screen = {size.ws_row == 0 ? 0 : std::max(size.ws_row - 2, 1),
                         size.ws_col == 0 ? 0 : std::max(size.ws_col - 1, 1)};
  std::vector<std::string> lines = FitToScreen(workers, screen);
  lines.insert(lines.begin(), Heading(interval) + ". Press Ctrl-C to stop.");
  if (screen.columns > 0) lines[0] = lines[0].substr(0, screen.columns);

  std::string text(kCursorToTop);
  for (const std::string& line : lines)
    absl::StrAppend(&text, line, kClearRestOfLine, "\n");
  return absl::StrCat(text, kClearRestOfScreen);
}

absl::StatusOr<std::string> Draw(const std::vector<WorkerStatus>& workers,
                                 absl::Duration interval, bool json) {
  if (json) return FormatAsJson(workers);
  if (OutputIsTerminal()) return DrawInPlace(workers, interval);
  return absl::StrCat(Heading(interval), "\n", FormatAsText(workers), "\n");
}

}  // namespace

void AddRates(const std::vector<WorkerStatus>& earlier, absl::Duration elapsed,
              std::vector<WorkerStatus>& workers) {
  for (size_t i = 0; i < std::min(earlier.size(), workers.size()); ++i) {
    const v1::WorkerReport& before = earlier[i].report;
    const v1::WorkerReport& now = workers[i].report;
    if (!earlier[i].error.ok() || !workers[i].error.ok() ||
        before.description().incarnation() != now.description().incarnation())
      continue;
    const auto rate = [&](uint64_t (v1::Stats::*count)() const) {
      const uint64_t from = (before.stats().*count)();
      const uint64_t to = std::max(from, (now.stats().*count)());
      return static_cast<double>(to - from) / absl::ToDoubleSeconds(elapsed);
    };
    workers[i].rates = WorkerRates{
        rate(&v1::Stats::ops_executed), rate(&v1::Stats::bytes_from_clients),
        rate(&v1::Stats::bytes_to_clients), rate(&v1::Stats::bytes_from_peers),
        rate(&v1::Stats::bytes_to_peers)};
  }
}

std::vector<std::string> FitToScreen(const std::vector<WorkerStatus>& workers,
                                     Screen screen) {
  std::vector<std::string> lines;
  const auto fits = [&] {
    return screen.rows == 0 || std::ssize(lines) <= screen.rows;
  };
  for (int longest = kLongestStatusList; longest >= 0; --longest) {
    lines =
        absl::StrSplit(FormatAsText(workers, longest), '\n', absl::SkipEmpty());
    if (fits()) break;
  }
  if (!fits()) {
    const size_t cut = lines.size() - screen.rows + 1;
    lines.resize(screen.rows);
    lines.back() = absl::StrCat("... and ", cut, " more lines");
  }
  // The text is ASCII, so a byte is a column.
  for (std::string& line : lines) {
    if (screen.columns > 0 && std::ssize(line) > screen.columns)
      line.resize(screen.columns);
  }
  return lines;
}

absl::Status WatchWorkers(const Inspector& inspect, absl::Duration interval,
                          bool json) {
  if (interval < kShortestInterval || interval == absl::InfiniteDuration()) {
    return Invalid("--interval must be finite, and at least ",
                   absl::FormatDuration(kShortestInterval));
  }
  std::signal(SIGINT, [](int /*signal*/) { _exit(0); });

  std::vector<WorkerStatus> earlier;
  for (Stopwatch since_earlier;;) {
    const absl::Duration elapsed = since_earlier.elapsed();
    since_earlier = Stopwatch();
    std::vector<WorkerStatus> workers = inspect();
    AddRates(earlier, elapsed, workers);
    // If a worker is down, the first report may have been slow, and is news.
    const bool skipped =
        earlier.empty() &&
        std::ranges::all_of(workers, &absl::Status::ok, &WorkerStatus::error);
    if (!skipped) {
      FARHAND_ASSIGN_OR_RETURN(const std::string text,
                               Draw(workers, interval, json));
      if (!(std::cout << text << std::flush)) return absl::OkStatus();
    }
    earlier = std::move(workers);
    absl::SleepFor((skipped ? std::min(interval, kFirstInterval) : interval) -
                   since_earlier.elapsed());
  }
}

}  // namespace farhand::internal
