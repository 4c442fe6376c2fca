#ifndef FARHAND_WORKER_CONTEXT_RECORDING_H_
#define FARHAND_WORKER_CONTEXT_RECORDING_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/time_span.h"
#include "proto/protocol.h"

namespace farhand::internal {

// The events of one profile of one session; see v1::Trace. It keeps the first
// kMaxTraceEvents, and counts the rest. Use it on the session's strand.
class Recording {
 public:
  // The fields of v1::Trace::Event, other than the times.
  struct Event {
    v1::Trace::Kind kind;
    std::string_view name;
    uint32_t device = 0;
    uint64_t id = 0;
    int64_t bytes = 0;
    bool failed = false;
    uint64_t view_of = 0;
  };

  // `span` is by SteadyNanos(). Does nothing once Take() has been called.
  void Add(const Event& event, TimeSpan span);
  void CountCancelledOp() { ++cancelled_; }

  // A trace that has only the clock.
  v1::Trace Now() const;
  // Removes as many events as one answer holds.
  v1::Trace Take();
  // Frees the events and keeps no more, though tasks may still hold this.
  void Discard();

 private:
  struct Stored {
    TimeSpan span;
    uint64_t id;
    uint64_t bytes_or_view_of;  // No event has both.
    uint16_t name;
    uint16_t device;
    uint8_t kind;
    bool failed;
  };

  uint16_t Intern(const Event& event);

  const int64_t origin_ = SteadyNanos();
  std::deque<Stored> events_;
  absl::flat_hash_map<std::string, uint16_t> names_;
  uint64_t dropped_ = 0;
  uint64_t cancelled_ = 0;
  bool stopped_ = false;
};

// Times one task for the recording that was on when its entry came. If there
// was none, every method does nothing. Begin() and End() may run on any thread
// that has the task to itself.
class Probe {
 public:
  explicit Probe(std::shared_ptr<Recording> recording)
      : recording_(std::move(recording)) {}

  Recording* recording() const { return recording_.get(); }
  // Never true without a recording.
  bool begun() const { return span_.start != 0; }
  // For a GPU to fill in, in place of Begin() and End().
  TimeSpan& span() { return span_; }

  // Only the first call of each counts.
  void Begin() {
    if (recording_ != nullptr && !begun()) span_.start = SteadyNanos();
  }
  void End() {
    if (begun() && span_.end == 0) span_.end = SteadyNanos();
  }

  // Ends the work, and records it if it had begun. Call it before anything can
  // use the task's result.
  void Record(const Recording::Event& event) {
    End();
    if (begun()) recording_->Add(event, span_);
  }

 private:
  const std::shared_ptr<Recording> recording_;
  TimeSpan span_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CONTEXT_RECORDING_H_
