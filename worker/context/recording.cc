#include "worker/context/recording.h"

#include <algorithm>

namespace farhand::internal {
namespace {

// With these limits, an answer stays under half of kMaxMessageBytes.
constexpr size_t kMostEventNames = 2048;
constexpr size_t kLongestEventName = 200;
constexpr int kEventsInAnAnswer = 8192;

}  // namespace

void Recording::Add(const Event& event, TimeSpan span) {
  if (stopped_) return;
  if (events_.size() == kMaxTraceEvents) {
    ++dropped_;
    return;
  }
  span.start = std::max(span.start, origin_);
  span.end = std::max(span.end, span.start);
  events_.push_back({span, event.id,
                     event.kind == v1::Trace::OP
                         ? event.view_of
                         : static_cast<uint64_t>(event.bytes),
                     Intern(event), static_cast<uint16_t>(event.device),
                     static_cast<uint8_t>(event.kind), event.failed});
}

uint16_t Recording::Intern(const Event& event) {
  std::string_view name = event.name.substr(0, kLongestEventName);
  // The paths of files must leave room for the names of ops.
  const size_t most = kMostEventNames / (event.kind == v1::Trace::OP ? 1 : 2);
  if (names_.size() >= most && !names_.contains(name))
    name = "(too many names)";
  return names_.try_emplace(name, static_cast<uint16_t>(names_.size()))
      .first->second;
}

void Recording::Discard() {
  stopped_ = true;
  events_ = {};
  names_ = {};
}

v1::Trace Recording::Now() const {
  v1::Trace trace;
  trace.set_clock(SteadyNanos() - origin_);
  return trace;
}

v1::Trace Recording::Take() {
  v1::Trace trace = Now();
  if (!std::exchange(stopped_, true)) {
    for (size_t i = 0; i < names_.size(); ++i) trace.add_names();
    for (const auto& [name, index] : names_) trace.set_names(index, name);
  }
  for (; !events_.empty() && trace.events_size() < kEventsInAnAnswer;
       events_.pop_front()) {
    const Stored& stored = events_.front();
    v1::Trace::Event& event = *trace.add_events();
    event.set_kind(static_cast<v1::Trace::Kind>(stored.kind));
    event.set_name(stored.name);
    event.set_device(stored.device);
    event.set_start(stored.span.start - origin_);
    event.set_duration(stored.span.duration());
    event.set_id(stored.id);
    event.set_failed(stored.failed);
    event.kind() == v1::Trace::OP ? event.set_view_of(stored.bytes_or_view_of)
                                  : event.set_bytes(stored.bytes_or_view_of);
  }
  trace.set_more(!events_.empty());
  trace.set_dropped(dropped_);
  trace.set_cancelled(cancelled_);
  return trace;
}

}  // namespace farhand::internal
