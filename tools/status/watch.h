// farhand status --watch.

#ifndef FARHAND_TOOLS_STATUS_WATCH_H_
#define FARHAND_TOOLS_STATUS_WATCH_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "tools/status/status.h"

namespace farhand::internal {

// Gives rates to each of `workers` that was up `elapsed` ago, as `earlier`
// shows, and has not restarted since. Both list the same workers.
void AddRates(const std::vector<WorkerStatus>& earlier, absl::Duration elapsed,
              std::vector<WorkerStatus>& workers);

// A size in characters. 0 stands for unknown, and sets no limit.
struct Screen {
  int rows = 0;
  int columns = 0;
};

// The lines of FormatAsText() that fit the screen. Lists are shortened first,
// and then the end is cut off.
std::vector<std::string> FitToScreen(const std::vector<WorkerStatus>& workers,
                                     Screen screen);

// Shows what `inspect` gives on standard output, at each `interval`: in place
// on a terminal, and otherwise one report after another. Ctrl-C ends the
// process, with status 0. It returns only on failure, or if the output is
// closed.
absl::Status WatchWorkers(const Inspector& inspect, absl::Duration interval,
                          bool json);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_STATUS_WATCH_H_
