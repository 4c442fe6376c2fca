#ifndef FARHAND_CLIENT_TRACE_TRACE_H_
#define FARHAND_CLIENT_TRACE_TRACE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/time_span.h"

namespace farhand::internal {

// No time in a trace is later, whatever a worker says. It is about a year.
inline constexpr int64_t kLatestTraceTime = int64_t{1} << 55;

// Something that one process did.
struct TraceEvent {
  enum class Kind : uint8_t {
    kOp,
    kWait,
    // A transfer, at its destination or at the worker that writes a file.
    kTransfer,
    // The two ends of a transfer between workers, which have the same `id`. The
    // send starts before the receive does.
    kSend,
    kReceive,
  };

  Kind kind = Kind::kOp;
  bool failed = false;
  // These three are indices into TraceProcess::texts.
  uint32_t name = 0;
  uint32_t track = 0;  // The row to show it in: a device, or a thread.
  // For an op, its device. For a wait, its source line. For a transfer, its
  // path, as "SOURCE -> DESTINATION".
  uint32_t detail = 0;
  TimeSpan span;
  uint64_t id = 0;  // The op id of its result, or 0.
  uint64_t bytes = 0;
};

// Numbers each different text, from 0.
class TextTable {
 public:
  uint32_t Intern(std::string_view text) {
    const auto [entry, is_new] =
        indices_.try_emplace(text, static_cast<uint32_t>(texts_.size()));
    if (is_new) texts_.emplace_back(text);
    return entry->second;
  }

  const std::string& operator[](uint32_t index) const { return texts_[index]; }
  uint32_t size() const { return static_cast<uint32_t>(texts_.size()); }

 private:
  std::vector<std::string> texts_;
  absl::flat_hash_map<std::string, uint32_t> indices_;
};

// A reading of a worker's clock, which it took between two times of the
// client's.
struct ClockSample {
  TimeSpan round_trip;
  int64_t reading = 0;
};

// The client, or one worker. Its texts may be any bytes.
struct TraceProcess {
  std::string name;     // "client", or a task name.
  std::string address;  // Empty for the client.
  TextTable texts;
  std::vector<TraceEvent> events;
  uint64_t dropped = 0;  // Events that found the process's buffer full.
  // For a worker: from the start and from the end of the profile.
  std::vector<ClockSample> first_samples;
  std::vector<ClockSample> last_samples;
};

// A finished profile. The client's times are nanoseconds since it began. A
// worker's are by its own clock until AlignClocks() has changed them.
struct Trace {
  int64_t duration = 0;
  std::vector<TraceProcess> processes;  // The client is the first.
  std::vector<std::string> notes;       // Sentences on what is missing.
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_TRACE_TRACE_H_
