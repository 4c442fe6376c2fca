// A decoded instruction, and the state of the warp that it acts on.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_INSTRUCTION_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_INSTRUCTION_H_

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "tests/support/cuda/ptx/type.h"

namespace farhand::internal::ptx {

class Memory;

inline constexpr int kWarpSize = 32;

// A set of a warp's threads, a bit for each.
using Lanes = uint32_t;

template <typename Visitor>
void ForEachLane(Lanes lanes, Visitor visitor) {
  for (; lanes != 0; lanes &= lanes - 1) visitor(std::countr_zero(lanes));
}

// Every operand is a register, literals and variables' addresses included. Its
// value is in the low bits, and the bits above its type's mean nothing.
using Register = std::array<uint64_t, kWarpSize>;
using RegisterId = uint32_t;

// The registers that every kernel has. Those of x are followed by y and z.
enum SpecialRegister : RegisterId {
  kThreadX = 0,
  kBlockSizeX = 3,
  kBlockX = 6,
  kGridSizeX = 9,
  kLaneId = 12,
  kLanesEqual,
  kLanesBelow,
  kLanesUpTo,
  kLanesAbove,
  kLanesFrom,
  kCarry,
  kDiscarded,
  kSpecialRegisters,
};

struct Warp {
  // The lanes in `among` for which a predicate holds.
  Lanes Where(RegisterId predicate, bool negated, Lanes among) const {
    Lanes set = 0;
    ForEachLane(among, [&](int lane) {
      set |= static_cast<Lanes>(registers[predicate][lane] & 1) << lane;
    });
    return negated ? among & ~set : set;
  }

  Register* registers;
  Memory* memory;
  int first_thread;  // In its block.
};

// What an instruction asks of the scheduler.
enum class Control : uint8_t {
  kNone,
  kBranch,
  kExit,
  kTrap,
  // It runs once all the lanes in its last operand have reached it.
  kWarpCollective,
  // As above, but the lanes may be at different instructions of this kind.
  kWarpBarrier,
  // It runs once the whole block waits at a barrier.
  kBlockBarrier,
};

// How bar.red combines the predicates of a block's threads.
enum class BarrierReduction : uint8_t { kNone, kAnd, kOr, kCount };

struct Instruction {
  using Handler = void (*)(const Instruction&, const Warp&, Lanes);
  static constexpr int kMaxOperands = 6;

  Handler run = nullptr;
  Control control = Control::kNone;
  bool guarded = false;
  bool guard_negated = false;
  RegisterId guard = 0;

  // Vectors are flattened, and an address is its base register.
  std::array<RegisterId, kMaxOperands> operands = {};
  uint8_t operand_count = 0;
  uint8_t first_operand_terms = 0;  // 2 for {a, b} and for a|b.
  bool predicate_negated = false;   // Whether an operand has a "!".
  int64_t address_offset = 0;
  uint32_t branch_target = 0;

  Type type;
  Type source_type;  // Of cvt.
  Space space = Space::kGeneric;
  BarrierReduction reduction = BarrierReduction::kNone;
  uint8_t orderings =
      0;  // Those for which setp gives true; see comparisons.cc.
  bool flushes_subnormals = false;
  bool saturates = false;
  // If the rounding mode is not the default, `run` sets it and calls this.
  Handler run_rounded = nullptr;
  int rounding_mode = 0;

  std::string_view text;
};

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_INSTRUCTION_H_
