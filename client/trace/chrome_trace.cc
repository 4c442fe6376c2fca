#include "client/trace/chrome_trace.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <map>
#include <queue>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "nlohmann/json.hpp"

namespace farhand::internal {
namespace {

// Bytes that are not UTF-8 become U+FFFD.
std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                   nlohmann::json::error_handler_t::replace);
}

// Perfetto rounds starts and lengths apart, and drops an event that then
// overlaps the next. So each is written this much shorter.
constexpr int64_t kRoundingNanos = 2;

std::string Microseconds(int64_t nanoseconds) {
  return absl::StrCat(nanoseconds / 1000, ".",
                      absl::Dec(nanoseconds % 1000, absl::kZeroPad3));
}

// Gives each event of one track the first lane that is free.
class Lanes {
 public:
  // Call in the order of the starts.
  int Take(TimeSpan span) {
    for (; !busy_.empty() && busy_.top().first <= span.start; busy_.pop())
      free_.push(busy_.top().second);
    if (free_.empty()) free_.push(count_++);
    const int lane = free_.top();
    free_.pop();
    busy_.emplace(span.end, lane);
    return lane;
  }

 private:
  template <typename T>
  using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

  LeastFirst<std::pair<int64_t, int>> busy_;  // Until when, and which lane.
  LeastFirst<int> free_;
  int count_ = 0;
};

// A trace can have millions of events, so it is written as it is formatted.
class ChromeTraceWriter {
 public:
  explicit ChromeTraceWriter(int fd) : fd_(fd) {}

  absl::Status Write(const Trace& trace) {
    text_ = R"({"traceEvents":[)";
    for (size_t i = 0; i < trace.processes.size(); ++i)
      WriteProcess(trace.processes[i], static_cast<int>(i) + 1);
    absl::StrAppend(
        &text_, "\n", R"(],"otherData":{"notes":[)",
        absl::StrJoin(trace.notes, ",",
                      [](std::string* out, const std::string& note) {
                        out->append(JsonString(note));
                      }),
        "]}}\n");
    Flush();
    return status_;
  }

 private:
  void WriteProcess(const TraceProcess& process, int pid) {
    WriteName("process_name", pid, /*tid=*/0,
              process.address.empty()
                  ? process.name
                  : absl::StrCat(process.name, " (", process.address, ")"));
    std::vector<std::string> quoted;
    quoted.reserve(process.texts.size());
    for (uint32_t i = 0; i < process.texts.size(); ++i)
      quoted.push_back(JsonString(process.texts[i]));

    std::map<uint32_t, Lanes> tracks;
    std::map<std::pair<uint32_t, int>, int> tids;  // By track and lane.
    for (const TraceEvent& event : process.events) {
      const int lane = tracks[event.track].Take(event.span);
      int& tid = tids[{event.track, lane}];
      if (tid == 0) {
        tid = ++last_tid_;
        const std::string& track = process.texts[event.track];
        WriteName("thread_name", pid, tid,
                  lane == 0 ? track : absl::StrCat(track, " #", lane + 1));
      }
      WriteEvent(event, quoted, pid, tid);
    }
  }

  void WriteName(std::string_view what, int pid, int tid,
                 std::string_view name) {
    BeginEvent();
    absl::StrAppendFormat(
        &text_,
        R"({"ph":"M","name":"%s","pid":%d,"tid":%d,"args":{"name":%s}})", what,
        pid, tid, JsonString(name));
  }

  void WriteEvent(const TraceEvent& event,
                  const std::vector<std::string>& quoted, int pid, int tid) {
    BeginEvent();
    absl::StrAppend(&text_, R"({"ph":"X","name":)", quoted[event.name],
                    R"(,"pid":)", pid, R"(,"tid":)", tid, R"(,"ts":)",
                    Microseconds(event.span.start), R"(,"dur":)",
                    Microseconds(std::max<int64_t>(
                        event.span.duration() - kRoundingNanos, 0)));
    if (event.kind == TraceEvent::Kind::kOp) {
      text_ += R"(,"cat":"op","args":{"device":)";
    } else if (event.kind == TraceEvent::Kind::kWait) {
      text_ += R"(,"cat":"wait","args":{"source":)";
    } else {
      absl::StrAppend(&text_, R"(,"cat":"transfer","args":{"bytes":)",
                      event.bytes, R"(,"path":)");
    }
    text_ += quoted[event.detail];
    if (event.id != 0) absl::StrAppend(&text_, R"(,"id":)", event.id);
    text_ += event.failed ? R"(,"failed":true}})" : "}}";
  }

  void BeginEvent() {
    constexpr size_t kBufferBytes = 256 << 10;
    if (text_.size() >= kBufferBytes) Flush();
    text_ += std::exchange(separator_, ",\n");
  }

  void Flush() {
    for (std::string_view rest = text_; status_.ok() && !rest.empty();) {
      const ssize_t count =
          TEMP_FAILURE_RETRY(write(fd_, rest.data(), rest.size()));
      if (count < 0) {
        status_ = absl::ErrnoToStatus(errno, "cannot write the trace");
      } else {
        rest.remove_prefix(count);
      }
    }
    text_.clear();
  }

  const int fd_;
  std::string text_;
  std::string_view separator_ = "\n";
  // Perfetto wants each thread's number to be unique among all processes, and
  // takes one that equals a process's for its main thread.
  int last_tid_ = 100'000;
  absl::Status status_;
};

}  // namespace

absl::Status WriteChromeTrace(const Trace& trace, int fd) {
  return ChromeTraceWriter(fd).Write(trace);
}

}  // namespace farhand::internal
