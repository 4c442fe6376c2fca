#ifndef FARHAND_CLIENT_PROFILER_PROFILER_H_
#define FARHAND_CLIENT_PROFILER_PROFILER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/session.h"

namespace farhand::internal {

class ProfiledWorker;
struct TraceProcess;

// One profile of a session, behind the C++ and the Python API:
//
//   Start() -> [Drain()] -> Finish()
//
// Destroying it sooner discards the profile, and does not wait. A worker that
// fails never fails a call: the summary names it. Thread-compatible.
class Profiler {
 public:
  // How long to wait for a worker's work if the program has not asked to wait,
  // and for a sign of life from a worker that has not finished.
  static constexpr absl::Duration kShortWait = absl::Seconds(2);

  struct Result {
    std::string summary;
    absl::Status written;  // Whether the trace could be written.
  };

  // Fails if the session is closed, or has a profile already. `find_line` is a
  // LineFinder, by default that for C++ programs.
  static absl::StatusOr<std::unique_ptr<Profiler>> Start(
      const Session& session, std::function<std::string()> find_line = nullptr);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  // Leaves later work out of the profile, and waits until the workers have
  // finished the rest, the deadline passes or the thread's CancelScope says so.
  void Drain(absl::Time deadline);

  // Gathers the events, and writes the trace to the file descriptor `fd`. Call
  // it once.
  Result Finish(int fd);

 private:
  Profiler(const Session& session, int64_t origin);

  // Adds the links that are not among `workers_` yet, and waits for their
  // welcomes.
  void AddNewLinks(absl::Time deadline);
  void End();
  void SampleClocks(absl::Time deadline);
  // Lets the session start another profile. Returns the client's events.
  TraceProcess Release();

  const Session session_;
  const int64_t origin_;  // By SteadyNanos().
  std::vector<std::unique_ptr<ProfiledWorker>> workers_;
  bool ended_ = false;
  bool released_ = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_PROFILER_PROFILER_H_
