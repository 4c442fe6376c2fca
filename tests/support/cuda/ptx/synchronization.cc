// Barriers, fences, and the instructions by which a warp's lanes exchange
// values. The scheduler does the waiting; see Control.

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "tests/support/cuda/ptx/families.h"
#include "tests/support/cuda/ptx/lanewise.h"

namespace farhand::internal::ptx {
namespace {

void DoNothing(const Instruction& /*instruction*/, const Warp& /*warp*/,
               Lanes /*lanes*/) {}

enum class Shuffle { kUp, kDown, kButterfly, kIndex };

// shfl d|p, value, b, c, members.
template <Shuffle kMode>
void RunShuffle(const Instruction& instruction, const Warp& warp, Lanes lanes) {
  constexpr uint64_t kUndefined = 0xFFF5A5A5;  // A NaN, also as half a double.
  const RegisterId* const sources =
      &instruction.operands[instruction.first_operand_terms];
  const Register values = warp.registers[sources[0]];  // d may overwrite it.
  ForEachLane(lanes, [&](int lane) {
    const int b = FromBits<int>(warp.registers[sources[1]][lane]) & 31;
    const int c = FromBits<int>(warp.registers[sources[2]][lane]);
    const int segment = c >> 8 & 31;
    const int bound = (lane & segment) | (c & 31 & ~segment);
    int from = kMode == Shuffle::kUp     ? lane - b
               : kMode == Shuffle::kDown ? lane + b
               : kMode == Shuffle::kButterfly
                   ? lane ^ b
                   : (lane & segment) | (b & ~segment);
    const bool in_range = kMode == Shuffle::kUp ? from >= bound : from <= bound;
    if (!in_range) from = lane;
    const Lanes members = lanes & warp.registers[sources[3]][lane];
    warp.registers[instruction.operands[0]][lane] =
        (members >> from & 1) != 0 ? values[from] : kUndefined;
    if (instruction.first_operand_terms == 2)
      warp.registers[instruction.operands[1]][lane] = ToBits(in_range);
  });
}

bool DecodeShuffle(Opcode& opcode, Instruction& instruction) {
  if (opcode.Take("up")) {
    instruction.run = RunShuffle<Shuffle::kUp>;
  } else if (opcode.Take("down")) {
    instruction.run = RunShuffle<Shuffle::kDown>;
  } else if (opcode.Take("bfly")) {
    instruction.run = RunShuffle<Shuffle::kButterfly>;
  } else if (opcode.Take("idx")) {
    instruction.run = RunShuffle<Shuffle::kIndex>;
  }
  return instruction.run != nullptr &&
         instruction.operand_count == instruction.first_operand_terms + 4;
}

// vote d, predicate, members. `Tally` maps the members that vote yes, and all
// the members, to d.
template <typename Tally>
bool BindVote(Instruction& instruction, Tally /*tally*/) {
  instruction.run = [](const Instruction& self, const Warp& warp, Lanes lanes) {
    const Lanes yes =
        warp.Where(self.operands[1], self.predicate_negated, lanes);
    ForEachLane(lanes, [&](int lane) {
      const Lanes members = lanes & warp.registers[self.operands[2]][lane];
      warp.registers[self.operands[0]][lane] =
          ToBits(Tally()(yes & members, members));
    });
  };
  return instruction.operand_count == 3;
}

bool DecodeVote(Opcode& opcode, Instruction& instruction) {
  if (opcode.Take("ballot"))
    return BindVote(instruction, [](Lanes yes, Lanes) { return yes; });
  if (opcode.Take("any"))
    return BindVote(instruction, [](Lanes yes, Lanes) { return yes != 0; });
  return opcode.Take("all") &&
         BindVote(instruction, [](Lanes yes, Lanes all) { return yes == all; });
}

// d, value, members. `Gather` maps every lane's value, the members and the lane
// to d. The values are extended to 64 bits.
template <typename Gather>
bool BindGather(Instruction& instruction, Gather /*gather*/) {
  instruction.run = [](const Instruction& self, const Warp& warp, Lanes lanes) {
    Register values = warp.registers[self.operands[1]];
    for (uint64_t& value : values) value = Extend(value, self.type);
    ForEachLane(lanes, [&](int lane) {
      const Lanes members = lanes & warp.registers[self.operands[2]][lane];
      warp.registers[self.operands[0]][lane] = Gather()(values, members, lane);
    });
  };
  return instruction.operand_count == 3;
}

bool DecodeMatch(Opcode& opcode, Instruction& instruction) {
  return opcode.Take("any") &&
         BindGather(instruction,
                    [](const Register& values, Lanes members, int lane) {
                      Lanes equal = 0;
                      ForEachLane(members, [&](int other) {
                        if (values[other] == values[lane]) equal |= 1U << other;
                      });
                      return equal;
                    });
}

template <typename Combine>
bool BindReduction(Instruction& instruction, Combine /*combine*/) {
  return BindGather(
      instruction, [](const Register& values, Lanes members, int lane) {
        auto result = FromBits<int64_t>(values[lane]);
        ForEachLane(members & ~(1U << lane), [&](int other) {
          result = Combine()(result, FromBits<int64_t>(values[other]));
        });
        return ToBits(result);
      });
}

bool DecodeReduction(Opcode& opcode, Instruction& instruction) {
  using T = int64_t;
  if (!instruction.type.is_integer() || instruction.type.bits != 32)
    return false;
  if (opcode.Take("add"))
    return BindReduction(instruction, [](T a, T b) { return a + b; });
  if (opcode.Take("min"))
    return BindReduction(instruction, [](T a, T b) { return std::min(a, b); });
  if (opcode.Take("max"))
    return BindReduction(instruction, [](T a, T b) { return std::max(a, b); });
  if (opcode.Take("and"))
    return BindReduction(instruction, [](T a, T b) { return a & b; });
  if (opcode.Take("or"))
    return BindReduction(instruction, [](T a, T b) { return a | b; });
  return opcode.Take("xor") &&
         BindReduction(instruction, [](T a, T b) { return a ^ b; });
}

// Only barriers for a whole block or within a warp, and not those that take a
// count of threads.
bool DecodeBarrier(Opcode& opcode, Instruction& instruction) {
  instruction.run = DoNothing;
  instruction.control =
      opcode.Take("warp") ? Control::kWarpBarrier : Control::kBlockBarrier;
  if (opcode.Take("sync")) return instruction.operand_count == 1;
  if (opcode.Take("and")) {
    instruction.reduction = BarrierReduction::kAnd;
  } else if (opcode.Take("or")) {
    instruction.reduction = BarrierReduction::kOr;
  } else if (opcode.Take("popc")) {
    instruction.reduction = BarrierReduction::kCount;
  }
  return opcode.Take("red") && instruction.operand_count == 3 &&
         instruction.reduction != BarrierReduction::kNone;
}

// These have nothing to do, as every access takes effect at once, and a launch
// starts only after the one before it has ended.
bool DecodeFence(Opcode& opcode, Instruction& instruction) {
  instruction.run = DoNothing;
  if (opcode.name() == "griddepcontrol")
    return !opcode.TakeOneOf({"wait", "launch_dependents"}).empty();
  if (opcode.name() == "nanosleep") return true;
  opcode.TakeOneOf({"sc", "acq_rel"});
  return !opcode.TakeOneOf({"cta", "gl", "gpu", "sys"}).empty();
}

}  // namespace

bool DecodeSynchronization(Opcode& opcode, Instruction& instruction) {
  const std::string_view name = opcode.name();
  if (name == "bar" || name == "barrier")
    return DecodeBarrier(opcode, instruction);
  if (name == "membar" || name == "fence" || name == "nanosleep" ||
      name == "griddepcontrol")
    return DecodeFence(opcode, instruction);
  if (name == "activemask") {
    instruction.run = [](const Instruction& self, const Warp& warp,
                         Lanes lanes) {
      ForEachLane(lanes, [&](int lane) {
        warp.registers[self.operands[0]][lane] = lanes;
      });
    };
    return instruction.operand_count == 1;
  }
  if (!opcode.Take("sync")) return false;
  instruction.control = Control::kWarpCollective;
  if (name == "shfl") return DecodeShuffle(opcode, instruction);
  if (name == "vote") return DecodeVote(opcode, instruction);
  if (name == "match") return DecodeMatch(opcode, instruction);
  return name == "redux" && DecodeReduction(opcode, instruction);
}

}  // namespace farhand::internal::ptx
