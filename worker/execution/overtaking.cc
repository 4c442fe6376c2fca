#include "worker/execution/overtaking.h"

#include <algorithm>
#include <utility>

namespace farhand::internal {
namespace {

constexpr int64_t kTinyBytes = 4 << 10;

// One attempt of ChooseOvertakers(). It chooses the wanted steps, refuses those
// that do not fit, and repeats until it has refused none.
class OvertakingPlanner {
 public:
  // Whom the plan serves: waiting callers, a client with a full window, and
  // large transfers. Each scope includes the ones before it.
  enum class Scope : uint8_t { kCallers, kWindow, kTransfers };

  OvertakingPlanner(absl::Span<const PendingStep> steps,
                    absl::Span<const DeviceUse> devices, bool window_is_full,
                    Scope scope)
      : steps_(steps),
        devices_(devices),
        frees_window_(window_is_full && scope >= Scope::kWindow),
        serves_large_transfers_(scope >= Scope::kTransfers),
        refused_(steps.size()) {}

  // Returns the chosen steps, or nothing if the rounds run out first.
  std::optional<std::vector<size_t>> Plan() {
    // A refusal blocks the step's dependents, which changes what is wanted.
    constexpr int kMostRounds = 16;
    for (int round = 0; round < kMostRounds; ++round) {
      fates_.assign(steps_.size(), {});
      FindBlocked();
      ChooseForCallers();
      if (frees_window_) ChooseIndependent();
      ChooseTransfers();
      TraceBackwards();
      if (RefuseWhatDoesNotFit()) continue;
      std::vector<size_t> chosen;
      for (size_t i = 0; i < steps_.size(); ++i) {
        if (fates_[i].chosen) chosen.push_back(i);
      }
      return chosen;
    }
    return std::nullopt;
  }

 private:
  // What the current round has decided about one step.
  struct Fate {
    bool blocked = false;
    bool chosen = false;
    // Whether the step's buffer is still needed once the chosen steps have run.
    bool outlives_plan = false;
    size_t last_use = 0;
    // The steps whose buffers can be freed after this step.
    absl::InlinedVector<size_t, 1> freed_after;
  };

  // The bytes that steps will add to one device, up to some point in the order.
  struct Growth {
    int64_t passed = 0;  // By the steps that are overtaken.
    // The part of `passed` whose forecast is exact.
    int64_t passed_surely = 0;
    int64_t passed_peak = 0;
    int64_t chosen = 0;
    // The part of `chosen` that outlives the plan.
    int64_t chosen_for_good = 0;
  };

  void FindBlocked() {
    for (size_t i = 0; i < steps_.size(); ++i) {
      fates_[i].blocked =
          steps_[i].busy || refused_[i] ||
          std::ranges::any_of(steps_[i].producers, [&](size_t from) {
            return fates_[from].blocked;
          });
    }
  }

  void ChooseForCallers() {
    for (size_t i = 0; i < steps_.size(); ++i) {
      fates_[i].chosen =
          !fates_[i].blocked && steps_[i].demand == Demand::kCaller;
    }
  }

  // Chooses the unblocked steps, to make room in a full window. Leaves out
  // transfers, and steps that feed a transfer or a blocked step, because their
  // results would pile up.
  void ChooseIndependent() {
    std::vector<bool> piles_up(steps_.size());
    for (size_t i = steps_.size(); i-- > 0;) {
      if (!piles_up[i] && !fates_[i].blocked &&
          steps_[i].demand != Demand::kTransfer) {
        fates_[i].chosen = true;
        continue;
      }
      for (const size_t from : steps_[i].producers) piles_up[from] = true;
    }
  }

  void ChooseTransfers() {
    std::vector<int64_t> stuck(devices_.size());
    std::vector<int64_t> tiny(devices_.size());
    bool may_transfer = serves_large_transfers_;
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (!fates_[i].blocked) continue;
      const size_t device = steps_[i].device;
      const int64_t held = steps_[i].early_bytes_held;
      stuck[device] += held;
      if (held <= kTinyBytes) tiny[device] += held;
      may_transfer &= stuck[device] <= devices_[device].overdraft;
    }
    // For each step, the most memory that it or any step before it in its chain
    // of inputs takes.
    std::vector<int64_t> largest(steps_.size());
    for (size_t i = 0; i < steps_.size(); ++i) {
      const PendingStep& step = steps_[i];
      largest[i] = step.memory.bytes;
      for (const size_t from : step.producers)
        largest[i] = std::max(largest[i], largest[from]);
      if (fates_[i].blocked || step.demand != Demand::kTransfer) continue;
      if (largest[i] <= kTinyBytes &&
          tiny[step.device] < devices_[step.device].overdraft / 4) {
        tiny[step.device] += largest[i];
        fates_[i].chosen = true;
      } else {
        fates_[i].chosen = std::exchange(may_transfer, false);
      }
    }
  }

  // Chooses what the chosen steps depend on, and finds each buffer's lifetime.
  void TraceBackwards() {
    for (size_t i = steps_.size(); i-- > 0;) {
      const PendingStep& step = steps_[i];
      Fate& fate = fates_[i];
      fate.last_use = std::max({fate.last_use, step.released_after, i});
      fate.outlives_plan |= step.released_after == PendingStep::kStillHeld;
      if (fate.last_use < steps_.size())
        fates_[fate.last_use].freed_after.push_back(i);
      for (const size_t from : step.producers) {
        Fate& input = fates_[from];
        const bool shared =
            step.memory.shares_first_input && from == step.first_producer;
        input.chosen |= fate.chosen;
        input.outlives_plan |= !fate.chosen || (shared && fate.outlives_plan);
        input.last_use = std::max(input.last_use, shared ? fate.last_use : i);
      }
    }
  }

  // Simulates the steps' use of memory in order, and refuses each chosen step
  // that may not overtake. Returns whether it refused any.
  bool RefuseWhatDoesNotFit() {
    std::vector<Growth> growth(devices_.size());
    std::vector<bool> counted(steps_.size());
    bool any_refused = false;
    for (size_t i = 0; i < steps_.size(); ++i) {
      const size_t device = steps_[i].device;
      if (!fates_[i].chosen) {
        counted[i] = !CannotFitInTurn(i, growth[device]);
      } else if (MayOvertake(i, growth[device])) {
        counted[i] = true;
      } else {
        any_refused = refused_[i] = true;
      }
      if (counted[i]) Count(i, +1, growth[device]);
      for (const size_t freed : fates_[i].freed_after) {
        if (counted[freed] &&
            !(fates_[freed].chosen && fates_[freed].outlives_plan))
          Count(freed, -1, growth[steps_[freed].device]);
      }
    }
    return any_refused;
  }

  void Count(size_t i, int sign, Growth& growth) const {
    const int64_t bytes = sign * steps_[i].memory.bytes;
    if (fates_[i].chosen) {
      growth.chosen += bytes;
      if (fates_[i].outlives_plan) growth.chosen_for_good += bytes;
      return;
    }
    growth.passed += bytes;
    if (steps_[i].memory.exact) growth.passed_surely += bytes;
    growth.passed_peak = std::max(growth.passed_peak, growth.passed);
  }

  // Whether the program would surely run out of memory at step `i`, even if it
  // ran step by step.
  bool CannotFitInTurn(size_t i, const Growth& growth) const {
    const DeviceUse& use = devices_[steps_[i].device];
    const int64_t lasting =
        std::max<int64_t>(use.in_use - use.early - use.held_by_steps, 0);
    return steps_[i].memory.bytes >
           use.limit - lasting - growth.passed_surely - growth.chosen_for_good;
  }

  bool MayOvertake(size_t i, const Growth& growth) const {
    const DeviceUse& use = devices_[steps_[i].device];
    const int64_t bytes = steps_[i].memory.bytes;
    if (bytes == 0) return true;
    if (bytes > use.limit - use.in_use - growth.chosen) return false;
    const int64_t left_behind = growth.chosen_for_good + bytes;
    return !fates_[i].outlives_plan ||
           use.early + left_behind <= use.overdraft ||
           use.in_use + left_behind + growth.passed_peak <=
               use.limit + use.overdraft ||
           CannotFitInTurn(i, growth);
  }

  const absl::Span<const PendingStep> steps_;
  const absl::Span<const DeviceUse> devices_;
  const bool frees_window_;
  const bool serves_large_transfers_;
  std::vector<bool> refused_;
  std::vector<Fate> fates_;
};

}  // namespace

std::vector<size_t> ChooseOvertakers(absl::Span<const PendingStep> steps,
                                     absl::Span<const DeviceUse> devices,
                                     bool window_is_full) {
  using enum OvertakingPlanner::Scope;
  for (const auto scope : {kTransfers, kWindow, kCallers}) {
    if (auto plan =
            OvertakingPlanner(steps, devices, window_is_full, scope).Plan())
      return *std::move(plan);
  }
  return {};
}

}  // namespace farhand::internal
