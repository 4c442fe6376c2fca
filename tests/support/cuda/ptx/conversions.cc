// cvt. Its result is extended to 64 bits, as its register may be wider than its
// type.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "tests/support/cuda/ptx/families.h"
#include "tests/support/cuda/ptx/floats.h"
#include "tests/support/cuda/ptx/lanewise.h"
#include "tests/support/cuda/ptx/narrow_floats.h"

namespace farhand::internal::ptx {
namespace {

using Word = uint64_t;

// Holds every 64-bit integer, so that a conversion rounds only once.
using Exact = long double;  // NOLINT(google-runtime-float)
static_assert(std::numeric_limits<Exact>::digits >= 64);

double ReadFloat(const Instruction& instruction, Word bits) {
  const Type type = instruction.source_type;
  if (type == kF64) return FromBits<double>(bits);
  if (type == kF32) return Flush(instruction, FromBits<float>(bits));
  return WidenNarrowFloat(static_cast<uint16_t>(bits), type);
}

template <typename Wide>
Word WriteFloat(const Instruction& instruction, Wide value) {
  const Type type = instruction.type;
  if (type == kF64)
    return ToBits(Finish(instruction, static_cast<double>(value)));
  if (type == kF32)
    return ToBits(Finish(instruction, static_cast<float>(value)));
  return RoundToNarrowFloat(Finish(instruction, value), type);
}

Exact ReadInteger(const Instruction& instruction, Word bits) {
  const Word value = Extend(bits, instruction.source_type);
  return instruction.source_type.kind == Type::kSigned
             ? static_cast<Exact>(static_cast<int64_t>(value))
             : static_cast<Exact>(value);
}

// Clamps a whole number to the range of the instruction's type.
Word WriteInteger(const Instruction& instruction, Exact value) {
  const Type type = instruction.type;
  const bool is_signed = type.kind == Type::kSigned;
  if (std::isnan(value)) {
    // PTX: 0, unless either type has 64 bits; then only the highest bit is set.
    const bool wide = type.bits == 64 || instruction.source_type.bits == 64;
    return wide ? Extend(Word{1} << (type.bits - 1), type) : 0;
  }
  const auto highest =
      static_cast<Exact>(LowBits(type.bits - (is_signed ? 1 : 0)));
  value = std::clamp(value, is_signed ? -highest - 1 : 0, highest);
  return is_signed ? ToBits(static_cast<int64_t>(value))
                   : static_cast<Word>(value);
}

bool DecodeFromInteger(Instruction& instruction) {
  if (instruction.type.is_float()) {
    return Compute(instruction, [](const Instruction& self, Word a) {
      return WriteFloat(self, ReadInteger(self, a));
    });
  }
  if (instruction.saturates) {
    return Compute(instruction, [](const Instruction& self, Word a) {
      return WriteInteger(self, ReadInteger(self, a));
    });
  }
  return Compute(instruction, [](const Instruction& self, Word a) {
    return Extend(Extend(a, self.source_type), self.type);
  });
}

bool DecodeFromFloat(Instruction& instruction, bool to_whole_number) {
  if (instruction.type.is_integer()) {
    return to_whole_number &&
           Compute(instruction, [](const Instruction& self, Word a) {
             return WriteInteger(self, std::rint(ReadFloat(self, a)));
           });
  }
  if (to_whole_number) {
    return Compute(instruction, [](const Instruction& self, Word a) {
      return WriteFloat(self, std::rint(ReadFloat(self, a)));
    });
  }
  return Compute(instruction, [](const Instruction& self, Word a) {
    return WriteFloat(self, ReadFloat(self, a));
  });
}

// Two float32 values into the halves of one register.
bool DecodePair(Instruction& instruction, Type half) {
  if (instruction.type != kF32) return false;
  instruction.source_type = kF32;
  instruction.type = half;
  return Compute(instruction, [](const Instruction& self, Word high, Word low) {
    return WriteFloat(self, ReadFloat(self, high)) << 16 |
           WriteFloat(self, ReadFloat(self, low));
  });
}

bool DecodeTypes(Opcode& opcode, Instruction& instruction,
                 bool to_whole_number) {
  if (opcode.Take("f16x2")) return DecodePair(instruction, kF16);
  if (opcode.Take("bf16x2")) return DecodePair(instruction, kBF16);
  const std::optional<Type> source = opcode.TakeType();
  if (!source) return false;
  instruction.source_type = *source;
  return source->is_float() ? DecodeFromFloat(instruction, to_whole_number)
                            : DecodeFromInteger(instruction);
}

}  // namespace

bool DecodeConversion(Opcode& opcode, Instruction& instruction) {
  if (opcode.name() != "cvt") return false;
  instruction.flushes_subnormals = opcode.Take("ftz");
  instruction.saturates = opcode.Take("sat");
  const std::string_view rounding =
      opcode.TakeOneOf({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"});
  if (!DecodeTypes(opcode, instruction, rounding.ends_with('i'))) return false;
  SetRounding(instruction, rounding);
  return true;
}

}  // namespace farhand::internal::ptx
