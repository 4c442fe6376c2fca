#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "tests/support/cuda/ptx/families.h"
#include "tests/support/cuda/ptx/lanewise.h"

namespace farhand::internal::ptx {
namespace {

using Word = uint64_t;

template <typename T>
constexpr uint32_t kWidth = 8 * sizeof(T);

Word Concatenate(uint32_t low, uint32_t high) { return Word{high} << 32 | low; }

// `table` is the result for the inputs 0xF0, 0xCC and 0xAA.
Word LookUp(Word a, Word b, Word c, Word table) {
  Word result = 0;
  for (int row = 0; row < 8; ++row) {
    if ((table >> row & 1) == 0) continue;
    result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) &
              ((row & 1) != 0 ? c : ~c);
  }
  return result;
}

// Each nibble of `selectors` picks one of the eight bytes, or its sign.
Word Permute(Word bytes, uint32_t selectors) {
  Word result = 0;
  for (int place = 0; place < 4; ++place, selectors >>= 4) {
    Word byte = bytes >> (8 * (selectors & 7)) & 0xFF;
    if ((selectors & 8) != 0) byte = (byte >> 7) * 0xFF;
    result |= byte << (8 * place);
  }
  return result;
}

template <typename T>
Word ExtractField(T value, uint32_t start, uint32_t length) {
  if (length == 0) return 0;
  if (start >= kWidth<T>)
    return std::is_signed_v<T> ? ToBits(value >> (kWidth<T> - 1)) : 0;
  const auto bits = static_cast<uint8_t>(std::min(length, kWidth<T> - start));
  return Extend(ToBits(value) >> start,
                {std::is_signed_v<T> ? Type::kSigned : Type::kUnsigned, bits});
}

Word InsertField(Word field, Word into, uint32_t start, uint32_t length) {
  if (start >= 64) return into;
  const Word mask = LowBits(length) << start;
  return (into & ~mask) | (field << start & mask);
}

template <typename T>
Word Reverse(T value) {
  Word result = 0;
  for (uint32_t bit = 0; bit < kWidth<T>; ++bit)
    result = result << 1 | (ToBits(value) >> bit & 1);
  return result;
}

// The position of the highest bit that is not a sign bit, or -1.
template <typename T>
int HighestBit(T value) {
  const Word bits = ToBits(value);
  const bool negative = std::is_signed_v<T> && bits >> 63 != 0;
  return static_cast<int>(std::bit_width(negative ? ~bits : bits)) - 1;
}

bool DecodeFunnelShift(Opcode& opcode, Instruction& instruction) {
  const std::string_view direction = opcode.TakeOneOf({"l", "r"});
  const std::string_view mode = opcode.TakeOneOf({"clamp", "wrap"});
  if (direction.empty() || mode.empty()) return false;
  instruction.saturates = mode == "clamp";
  static constexpr auto kAmount = [](const Instruction& self, uint32_t by) {
    return self.saturates ? std::min(by, 32U) : by % 32;
  };
  if (direction == "l") {
    return Compute(instruction, [](const Instruction& self, uint32_t low,
                                   uint32_t high, uint32_t by) {
      return Concatenate(low, high) << kAmount(self, by) >> 32;
    });
  }
  return Compute(instruction, [](const Instruction& self, uint32_t low,
                                 uint32_t high, uint32_t by) {
    return Concatenate(low, high) >> kAmount(self, by);
  });
}

template <typename T>
bool DecodeTyped(Opcode& opcode, Instruction& instruction) {
  using Unsigned = std::make_unsigned_t<T>;
  const std::string_view name = opcode.name();
  if (name == "shr") {
    return Compute(instruction, [](T a, uint32_t by) {
      if (by < kWidth<T>) return ToBits(a >> by);
      return std::is_signed_v<T> ? ToBits(a >> (kWidth<T> - 1)) : 0;
    });
  }
  if (name == "bfe") {
    return Compute(instruction, [](T a, uint8_t start, uint8_t length) {
      return ExtractField(a, start, length);
    });
  }
  if (name == "bfind" && opcode.Take("shiftamt")) {
    return Compute(instruction, [](T a) {
      const int highest = HighestBit(a);
      return highest < 0 ? -1 : static_cast<int>(kWidth<T>) - 1 - highest;
    });
  }
  if (name == "bfind")
    return Compute(instruction, [](T a) { return HighestBit(a); });
  if (name == "brev")
    return Compute(instruction, [](Unsigned a) { return Reverse(a); });
  if (name == "clz")
    return Compute(instruction, [](Unsigned a) { return std::countl_zero(a); });
  if (name == "popc")
    return Compute(instruction, [](Unsigned a) { return std::popcount(a); });
  return false;
}

}  // namespace

bool DecodeBitOperation(Opcode& opcode, Instruction& instruction) {
  const std::string_view name = opcode.name();
  if (name == "and")
    return Compute(instruction, [](Word a, Word b) { return a & b; });
  if (name == "or")
    return Compute(instruction, [](Word a, Word b) { return a | b; });
  if (name == "xor")
    return Compute(instruction, [](Word a, Word b) { return a ^ b; });
  if (name == "not") return Compute(instruction, [](Word a) { return ~a; });
  if (name == "lop3") {
    return Compute(instruction, [](Word a, Word b, Word c, Word table) {
      return LookUp(a, b, c, table);
    });
  }
  if (name == "shl")
    return Compute(instruction,
                   [](Word a, uint32_t by) { return by < 64 ? a << by : 0; });
  if (name == "shf") return DecodeFunnelShift(opcode, instruction);
  if (name == "prmt") {
    return Compute(instruction, [](uint32_t a, uint32_t b, uint32_t selectors) {
      return Permute(Concatenate(a, b), selectors);
    });
  }
  if (name == "bfi") {
    return Compute(instruction,
                   [](Word field, Word into, uint8_t start, uint8_t length) {
                     return InsertField(field, into, start, length);
                   });
  }
  if (name == "bmsk" && opcode.Take("clamp")) {
    return Compute(instruction, [](uint32_t start, uint32_t length) {
      return InsertField(~Word{0}, 0, start, length);
    });
  }
  return VisitInteger(instruction.type, [&]<typename T>() {
    return DecodeTyped<T>(opcode, instruction);
  });
}

}  // namespace farhand::internal::ptx
