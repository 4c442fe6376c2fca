// When a session's oldest task has stalled, later tasks may "overtake" it: they
// get their memory out of order. This file chooses those tasks. It is only the
// arithmetic, on a description of the tasks; MemoryAdmission applies the
// result.

#ifndef FARHAND_WORKER_EXECUTION_OVERTAKING_H_
#define FARHAND_WORKER_EXECUTION_OVERTAKING_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"

namespace farhand::internal {

// Who is known to wait for a task.
enum class Demand : uint8_t {
  kNone,
  // The other end of a transfer waits, though the user may not need the data
  // yet.
  kTransfer,
  // A call in the user's program waits.
  kCaller,
};

// What a task will take of its device's memory.
struct MemoryForecast {
  int64_t bytes = 0;
  bool exact = true;  // If false, `bytes` is only an upper bound.
  // The output uses the first input's buffer, as a view or an in-place write
  // does.
  bool shares_first_input = false;
};

// An unfinished task, as the planner sees it. Steps refer to each other by
// their index in issue order.
struct PendingStep {
  static constexpr size_t kStillHeld = std::numeric_limits<size_t>::max();

  size_t device = 0;
  MemoryForecast memory;
  // The steps that will make this step's pending inputs, and among them the
  // step that makes its first input.
  absl::InlinedVector<size_t, 2> producers;
  std::optional<size_t> first_producer;
  // The client released this step's outputs right after it issued the step with
  // this index. kStillHeld if the client still holds any of them.
  size_t released_after = kStillHeld;
  // The step is running, or waits for something other than inputs and memory.
  bool busy = false;
  Demand demand = Demand::kNone;
  // The bytes of this step's inputs that were reserved early (see
  // MemoryAdmission) and that the client has released.
  int64_t early_bytes_held = 0;
};

// One device's memory, for all sessions. See MemoryPool.
struct DeviceUse {
  int64_t limit = 0;
  int64_t overdraft = 0;
  int64_t in_use = 0;
  int64_t early = 0;
  // The part of `in_use` that may be freed as the steps finish.
  int64_t held_by_steps = 0;
};

// Returns the steps to run now, one at a time and in order. They are the steps
// that somebody waits for, and the steps that those depend on, provided that
//
//  - none depends on a busy step,
//  - they fit in the memory that is free, and
//  - what they leave behind does not take the room of an earlier step, in a
//    program that would have fitted step by step.
//
// Only one transfer is chosen at a time, and none while blocked steps hold more
// early memory than the overdraft. Otherwise a loop of uploads would fill the
// device. Tiny transfers have an allowance of their own. (A step is blocked if
// it is busy, may not overtake, or depends on a blocked step.)
//
// A client whose window is full waits for any step at all to finish. So with
// `window_is_full`, every step that has nothing to do with a blocked step
// counts as waited for.
std::vector<size_t> ChooseOvertakers(absl::Span<const PendingStep> steps,
                                     absl::Span<const DeviceUse> devices,
                                     bool window_is_full = false);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_EXECUTION_OVERTAKING_H_
