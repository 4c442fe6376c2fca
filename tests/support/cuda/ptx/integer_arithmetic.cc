#include <algorithm>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "tests/support/cuda/ptx/families.h"
#include "tests/support/cuda/ptx/lanewise.h"

namespace farhand::internal::ptx {
namespace {

// The low bits of a sum or a product are the same for every type, so those
// instructions compute in 64 bits.
using Word = uint64_t;

template <typename T>
Word HighProduct(T a, T b) {
  using Wide = std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>;
  return static_cast<Word>(Wide{a} * Wide{b} >> (8 * sizeof(T)));
}

template <typename T>
Word WideProduct(T a, T b) {
  return ToBits(a) * ToBits(b);
}

enum class CarryOp { kAdd, kSubtract, kAddLowProduct, kAddHighProduct };

template <CarryOp kOp, bool kReadsCarry, bool kWritesCarry>
void RunWithCarry(const Instruction& instruction, const Warp& warp,
                  Lanes lanes) {
  const Type type = instruction.type;
  const Word mask = LowBits(type.bits);
  ForEachLane(lanes, [&](int lane) {
    const auto operand = [&](int index) -> Word& {
      return warp.registers[instruction.operands[index]][lane];
    };
    Word& carry = warp.registers[kCarry][lane];
    __uint128_t a = operand(1) & mask;
    __uint128_t b = operand(2) & mask;
    if (kOp == CarryOp::kAddLowProduct || kOp == CarryOp::kAddHighProduct) {
      a = a * b >> (kOp == CarryOp::kAddHighProduct ? type.bits : 0) & mask;
      b = operand(3) & mask;
    }
    const Word carried = kReadsCarry ? carry & 1 : 0;
    const __uint128_t result =
        kOp == CarryOp::kSubtract ? a - b - carried : a + b + carried;
    operand(0) = static_cast<Word>(result);
    if (kWritesCarry) carry = static_cast<Word>(result >> type.bits);
  });
}

template <CarryOp kOp>
bool BindWithCarry(Instruction& instruction, bool reads, bool writes) {
  instruction.run = !reads   ? RunWithCarry<kOp, false, true>
                    : writes ? RunWithCarry<kOp, true, true>
                             : RunWithCarry<kOp, true, false>;
  return instruction.operand_count ==
         (kOp == CarryOp::kAdd || kOp == CarryOp::kSubtract ? 3 : 4);
}

// The instructions that chain into arithmetic on longer integers.
bool DecodeWithCarry(Opcode& opcode, Instruction& instruction, bool reads,
                     bool writes) {
  const std::string_view name = opcode.name().substr(0, 3);
  if (name == "add")
    return BindWithCarry<CarryOp::kAdd>(instruction, reads, writes);
  if (name == "sub")
    return BindWithCarry<CarryOp::kSubtract>(instruction, reads, writes);
  if (name != "mad") return false;
  if (opcode.Take("lo"))
    return BindWithCarry<CarryOp::kAddLowProduct>(instruction, reads, writes);
  return opcode.Take("hi") && instruction.type.kind == Type::kUnsigned &&
         BindWithCarry<CarryOp::kAddHighProduct>(instruction, reads, writes);
}

template <typename T>
bool DecodeTyped(Opcode& opcode, Instruction& instruction) {
  const std::string_view name = opcode.name();
  if (name == "mul" && opcode.Take("hi"))
    return Compute(instruction, [](T a, T b) { return HighProduct(a, b); });
  if (name == "mul" && opcode.Take("wide"))
    return Compute(instruction, [](T a, T b) { return WideProduct(a, b); });
  if (name == "mad" && opcode.Take("hi"))
    return Compute(instruction,
                   [](T a, T b, Word c) { return HighProduct(a, b) + c; });
  if (name == "mad" && opcode.Take("wide"))
    return Compute(instruction,
                   [](T a, T b, Word c) { return WideProduct(a, b) + c; });
  if (name == "min")
    return Compute(instruction, [](T a, T b) { return std::min(a, b); });
  if (name == "max")
    return Compute(instruction, [](T a, T b) { return std::max(a, b); });
  if (name == "abs")
    return Compute(instruction,
                   [](T a) { return a > 0 ? ToBits(a) : -ToBits(a); });
  // A GPU does not trap where the host would: on a zero divisor, and on
  // dividing the lowest value by -1.
  if (name == "div") {
    return Compute(instruction, [](T a, T b) {
      if (std::is_signed_v<T> && b == static_cast<T>(-1)) return -ToBits(a);
      return b == 0 ? ~Word{0} : ToBits(a / b);
    });
  }
  if (name == "rem") {
    return Compute(instruction, [](T a, T b) {
      if (std::is_signed_v<T> && b == static_cast<T>(-1)) return Word{0};
      return b == 0 ? ~Word{0} : ToBits(a % b);
    });
  }
  return false;
}

}  // namespace

bool DecodeIntegerArithmetic(Opcode& opcode, Instruction& instruction) {
  if (!instruction.type.is_integer()) return false;
  const std::string_view name = opcode.name();
  const bool reads_carry = name == "addc" || name == "subc" || name == "madc";
  if (const bool writes_carry = opcode.Take("cc"); reads_carry || writes_carry)
    return DecodeWithCarry(opcode, instruction, reads_carry, writes_carry);
  if (name == "add")
    return Compute(instruction, [](Word a, Word b) { return a + b; });
  if (name == "sub")
    return Compute(instruction, [](Word a, Word b) { return a - b; });
  if (name == "neg") return Compute(instruction, [](Word a) { return -a; });
  if (name == "mul" && opcode.Take("lo"))
    return Compute(instruction, [](Word a, Word b) { return a * b; });
  if (name == "mad" && opcode.Take("lo"))
    return Compute(instruction,
                   [](Word a, Word b, Word c) { return a * b + c; });
  return VisitInteger(instruction.type, [&]<typename T>() {
    return DecodeTyped<T>(opcode, instruction);
  });
}

}  // namespace farhand::internal::ptx
