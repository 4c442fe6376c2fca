#ifndef FARHAND_CLIENT_TRACE_CLIENT_LOG_H_
#define FARHAND_CLIENT_TRACE_CLIENT_LOG_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/mutex.h"
#include "client/trace/trace.h"

namespace farhand::internal {

// Gives the line of the user's program that this thread is running, such as
// "train.py:42", or "" if that is unknown. It is called with no lock held.
using LineFinder = std::function<std::string()>;

// The client's part of a session's profile: its waits and its fetches. It keeps
// the first kMaxTraceEvents, and counts the rest. Thread-safe.
class ClientLog {
 public:
  // Returns the time by SteadyNanos() from which the events count, or nothing
  // if the log is on already.
  std::optional<int64_t> Start(LineFinder find_line) ABSL_LOCKS_EXCLUDED(mu_);
  TraceProcess Stop() ABSL_LOCKS_EXCLUDED(mu_);

  bool on() const { return on_.load(std::memory_order_relaxed); }
  // SteadyNanos() if the log is on, and otherwise 0.
  int64_t Now() const { return on() ? SteadyNanos() : 0; }

  // These end now. `start` is from Now(). Call with no lock held.
  void AddWait(std::string_view name, int64_t start) ABSL_LOCKS_EXCLUDED(mu_);
  void AddFetch(std::string_view worker, uint64_t id, int64_t bytes,
                int64_t start) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  // `event` has its kind, its times and its numbers.
  void Add(TraceEvent event, std::string_view name, std::string_view track,
           std::string_view detail) ABSL_LOCKS_EXCLUDED(mu_);

  std::atomic<bool> on_ = false;  // Changed only under `mu_`.

  Mutex mu_;
  LineFinder find_line_ ABSL_GUARDED_BY(mu_);
  int64_t origin_ ABSL_GUARDED_BY(mu_) = 0;
  TraceProcess process_ ABSL_GUARDED_BY(mu_);
};

// Logs its own life as a wait, if the log is on. A wait within another is part
// of that one. It may be made under a lock, but must end with none held.
class LoggedWait {
 public:
  // `name` is a literal, such as "wait for a fetch".
  LoggedWait(ClientLog& log, std::string_view name)
      : log_(log), name_(name), start_(log.on() && !waiting ? log.Now() : 0) {
    if (start_ != 0) waiting = true;
  }
  LoggedWait(const LoggedWait&) = delete;
  LoggedWait& operator=(const LoggedWait&) = delete;
  ~LoggedWait() {
    if (start_ == 0) return;
    waiting = false;
    log_.AddWait(name_, start_);
  }

 private:
  static constinit inline thread_local bool waiting = false;

  ClientLog& log_;
  const std::string_view name_;
  const int64_t start_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_TRACE_CLIENT_LOG_H_
