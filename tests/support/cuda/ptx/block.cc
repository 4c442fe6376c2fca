#include "tests/support/cuda/ptx/block.h"

#include <bit>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "tests/support/cuda/ptx/memory.h"

namespace farhand::internal::ptx {
namespace {

// No other warp runs while one loops, so waiting for another would never end.
constexpr int64_t kMostBranchesWithoutWaiting = 1 << 27;

absl::Status Fault(std::string_view problem, const Instruction& instruction) {
  return absl::InternalError(
      absl::StrCat(problem, ", at `", instruction.text, "`"));
}

uint32_t BarrierNumber(const WarpScheduler& warp) {
  const Instruction& barrier = *warp.barrier();
  const int operand = barrier.reduction == BarrierReduction::kNone ? 0 : 1;
  return static_cast<uint32_t>(
      warp.warp()
          .registers[barrier.operands[operand]][std::countr_zero(warp.live())]);
}

// bar.red result, number, predicate.
void ReduceAtBarrier(std::span<WarpScheduler* const> warps) {
  uint64_t threads = 0;
  uint64_t yes = 0;
  for (const WarpScheduler* const warp : warps) {
    const Instruction& barrier = *warp->barrier();
    threads += std::popcount(warp->live());
    yes += std::popcount(warp->warp().Where(
        barrier.operands[2], barrier.predicate_negated, warp->live()));
  }
  for (const WarpScheduler* const warp : warps) {
    const Instruction& barrier = *warp->barrier();
    uint64_t result = yes;
    if (barrier.reduction == BarrierReduction::kOr) result = yes > 0 ? 1 : 0;
    if (barrier.reduction == BarrierReduction::kAnd)
      result = yes == threads ? 1 : 0;
    warp->warp().registers[barrier.operands[0]].fill(result);
  }
}

}  // namespace

WarpScheduler::WarpScheduler(const Program& program, Warp warp, Lanes lanes,
                             Random& random)
    : program_(program), warp_(warp), random_(random), live_(lanes) {
  Resume({0, lanes});
}

absl::Status WarpScheduler::Run() {
  do {
    while (!runnable_.empty()) {
      std::swap(runnable_[random_.Next() % runnable_.size()], runnable_.back());
      const Path path = runnable_.back();
      runnable_.pop_back();
      FARHAND_RETURN_IF_ERROR(Follow(path));
    }
  } while (CompleteCollectives());

  for (const Path& path : waiting_) {
    const Instruction& instruction = program_.code[path.next];
    if (instruction.control == Control::kBlockBarrier && path.lanes == live_)
      continue;
    return Fault(absl::StrCat("deadlock: lanes 0x", absl::Hex(path.lanes),
                              " of warp ", warp_.first_thread / kWarpSize,
                              " wait for lanes that never arrive"),
                 instruction);
  }
  return absl::OkStatus();
}

void WarpScheduler::PassBarrier() {
  Resume({waiting_[0].next + 1, live_});
  waiting_.clear();
}

void WarpScheduler::Resume(Path path) {
  const Lanes some = path.lanes & static_cast<Lanes>(random_.Next());
  for (const Lanes lanes : {some, path.lanes & ~some}) {
    if (lanes != 0) runnable_.push_back({path.next, lanes});
  }
}

void WarpScheduler::Wait(Path path) {
  for (Path& other : waiting_) {
    if (other.next != path.next) continue;
    other.lanes |= path.lanes;
    return;
  }
  waiting_.push_back(path);
}

absl::Status WarpScheduler::Follow(Path path) {
  int width = std::popcount(path.lanes);
  int64_t branches = 0;
  while (true) {
    const Instruction& instruction = program_.code[path.next];
    instructions_ += width;
    const Lanes active =
        instruction.guarded ? warp_.Where(instruction.guard,
                                          instruction.guard_negated, path.lanes)
                            : path.lanes;
    if (active == 0) {
      ++path.next;
      continue;
    }
    if (instruction.control == Control::kNone) {
      instruction.run(instruction, warp_, active);
      if (!warp_.memory->fault().empty())
        return Fault(warp_.memory->fault(), instruction);
      ++path.next;
      continue;
    }

    if (active != path.lanes) {
      runnable_.push_back({path.next + 1, path.lanes & ~active});
      path.lanes = active;
      width = std::popcount(active);
    }
    switch (instruction.control) {
      case Control::kBranch:
        if (++branches > kMostBranchesWithoutWaiting)
          return Fault("the loop seems endless", instruction);
        path.next = instruction.branch_target;
        break;
      case Control::kExit:
        live_ &= ~active;
        return absl::OkStatus();
      case Control::kTrap:
        return Fault("the kernel trapped", instruction);
      default:
        Wait(path);
        return absl::OkStatus();
    }
  }
}

Lanes WarpScheduler::ReadyLanes(Path path, Lanes arrived) const {
  const Instruction& instruction = program_.code[path.next];
  const Register& members =
      warp_.registers[instruction.operands[instruction.operand_count - 1]];
  Lanes ready = 0;
  ForEachLane(path.lanes, [&](int lane) {
    // A lane that leaves itself out of its mask is never ready.
    if ((members[lane] & live_ & ~arrived) == 0)
      ready |= members[lane] & 1U << lane;
  });
  return ready;
}

bool WarpScheduler::CompleteCollectives() {
  Lanes at_warp_barriers = 0;
  for (const Path& path : waiting_) {
    if (program_.code[path.next].control == Control::kWarpBarrier)
      at_warp_barriers |= path.lanes;
  }
  for (Path& path : waiting_) {
    const Instruction& instruction = program_.code[path.next];
    if (instruction.control == Control::kBlockBarrier) continue;
    const Lanes ready = ReadyLanes(
        path, instruction.control == Control::kWarpBarrier ? at_warp_barriers
                                                           : path.lanes);
    instruction.run(instruction, warp_, ready);
    Resume({path.next + 1, ready});
    path.lanes &= ~ready;
  }
  std::erase_if(waiting_, [](const Path& path) { return path.lanes == 0; });
  return !runnable_.empty();
}

absl::Status RunWarps(std::span<WarpScheduler> warps, Random& random) {
  while (true) {
    // As on a GPU, a barrier does not wait for threads that have exited.
    std::vector<WarpScheduler*> waiting;
    for (const uint64_t index : random.Order(warps.size())) {
      FARHAND_RETURN_IF_ERROR(warps[index].Run());
      if (warps[index].barrier() != nullptr) waiting.push_back(&warps[index]);
    }
    if (waiting.empty()) return absl::OkStatus();

    const BarrierReduction reduction = waiting[0]->barrier()->reduction;
    for (const WarpScheduler* const warp : waiting) {
      if (BarrierNumber(*warp) != BarrierNumber(*waiting[0]) ||
          warp->barrier()->reduction != reduction)
        return Fault("deadlock: warps wait at different barriers",
                     *warp->barrier());
    }
    if (reduction != BarrierReduction::kNone) ReduceAtBarrier(waiting);
    for (WarpScheduler* const warp : waiting) warp->PassBarrier();
  }
}

}  // namespace farhand::internal::ptx
