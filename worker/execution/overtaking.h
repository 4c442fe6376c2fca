// Chooses the work that may overtake a session's stalled tasks. This is only
// the arithmetic, on a description of the tasks; MemoryAdmission applies it.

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
  // The other end of a transfer does, though the user may not need it yet.
  kTransfer,
  // A user's call does.
  kCaller,
};

// What a task will take of its device's memory.
struct MemoryForecast {
  int64_t bytes = 0;
  bool exact = true;  // Otherwise it may take less.
  bool shares_first_input = false;
};

// An unfinished task. Others are named by their index in issue order.
struct PendingStep {
  static constexpr size_t kStillHeld = std::numeric_limits<size_t>::max();

  size_t device = 0;
  MemoryForecast memory;
  // The steps that will make its inputs, and the one for its first input.
  absl::InlinedVector<size_t, 2> producers;
  std::optional<size_t> first_producer;
  // The client released its outputs right after it issued this step.
  size_t released_after = kStillHeld;
  // It is running, or waits for something other than inputs and memory.
  bool busy = false;
  Demand demand = Demand::kNone;
  // Of inputs that were made early, and that the client has released.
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

// The steps to run now, one at a time and in order. They are those that
// somebody waits for and what they depend on, provided that
//
//  - none depends on a busy step,
//  - they fit in the memory that is free, and
//  - what they leave behind does not take the room of an earlier step, in a
//    program that would have fitted step by step.
//
// Transfers go one at a time, and none goes while waiting steps hold more early
// memory than the overdraft. Otherwise a loop of uploads would fill the device.
// Tiny ones have an allowance of their own.
//
// A client whose window is full waits for any step at all to finish, so then
// all that has nothing to do with a blocked step counts as waited for.
std::vector<size_t> ChooseOvertakers(absl::Span<const PendingStep> steps,
                                     absl::Span<const DeviceUse> devices,
                                     bool window_is_full = false);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_EXECUTION_OVERTAKING_H_
