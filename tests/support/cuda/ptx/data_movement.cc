// Moves, loads, stores and atomics. Every access takes effect at once, so the
// modifiers that order or cache accesses change nothing here.

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "tests/support/cuda/ptx/families.h"
#include "tests/support/cuda/ptx/lanewise.h"
#include "tests/support/cuda/ptx/memory.h"

namespace farhand::internal::ptx {
namespace {

using Word = uint64_t;

// mov whole, {parts}.
void Pack(const Instruction& instruction, const Warp& warp, Lanes lanes) {
  const int parts = instruction.operand_count - 1;
  const int bits = instruction.type.bits / parts;
  ForEachLane(lanes, [&](int lane) {
    Word whole = 0;
    for (int part = parts; part > 0; --part) {
      whole =
          whole << bits |
          (warp.registers[instruction.operands[part]][lane] & LowBits(bits));
    }
    warp.registers[instruction.operands[0]][lane] = whole;
  });
}

// mov {parts}, whole.
void Unpack(const Instruction& instruction, const Warp& warp, Lanes lanes) {
  const int parts = instruction.operand_count - 1;
  const int bits = instruction.type.bits / parts;
  ForEachLane(lanes, [&](int lane) {
    Word whole = warp.registers[instruction.operands[parts]][lane];
    for (int part = 0; part < parts; ++part, whole >>= bits)
      warp.registers[instruction.operands[part]][lane] = whole;
  });
}

// A 128-bit register is decoded as a pair of operands.
void MovePair(const Instruction& instruction, const Warp& warp, Lanes lanes) {
  ForEachLane(lanes, [&](int lane) {
    for (const int half : {0, 1}) {
      warp.registers[instruction.operands[half]][lane] =
          warp.registers[instruction.operands[2 + half]][lane];
    }
  });
}

bool DecodeMove(Instruction& instruction) {
  if (instruction.type.bits == 128) {
    instruction.run = MovePair;
    return instruction.operand_count == 4 &&
           instruction.first_operand_terms == 2;
  }
  if (instruction.operand_count <= 2)
    return Compute(instruction, [](Word a) { return a; });
  instruction.run = instruction.first_operand_terms == 1 ? Pack : Unpack;
  return true;
}

std::byte* Resolve(const Instruction& instruction, const Warp& warp, int lane,
                   int address_operand, Access access, size_t bytes) {
  return warp.memory->Resolve(
      instruction.space, access,
      warp.registers[instruction.operands[address_operand]][lane] +
          instruction.address_offset,
      bytes, warp.first_thread + lane);
}

template <typename T>
void Load(const Instruction& instruction, const Warp& warp, Lanes lanes) {
  const int count = instruction.operand_count - 1;
  const Register& base = warp.registers[instruction.operands[count]];
  // Lanes often read one address, such as a parameter's, which is then checked
  // only once. The same local address is different memory in each lane.
  const std::byte* data = nullptr;
  Word resolved = 0;
  ForEachLane(lanes, [&](int lane) {
    if (data == nullptr || base[lane] != resolved) {
      data = Resolve(instruction, warp, lane, count, Access::kRead,
                     count * sizeof(T));
      resolved = base[lane];
      if (data == nullptr) return;
    }
    for (int i = 0; i < count; ++i) {
      T value;
      std::memcpy(&value, data + i * sizeof(T), sizeof(T));
      warp.registers[instruction.operands[i]][lane] = ToBits(value);
    }
    if (Window::IsLocal(resolved + instruction.address_offset)) data = nullptr;
  });
}

template <typename T>
void Store(const Instruction& instruction, const Warp& warp, Lanes lanes) {
  const int count = instruction.operand_count - 1;
  ForEachLane(lanes, [&](int lane) {
    std::byte* const data =
        Resolve(instruction, warp, lane, 0, Access::kWrite, count * sizeof(T));
    for (int i = 0; data != nullptr && i < count; ++i) {
      const T value =
          FromBits<T>(warp.registers[instruction.operands[i + 1]][lane]);
      std::memcpy(data + i * sizeof(T), &value, sizeof(T));
    }
  });
}

void TakeOrderingAndSpace(Opcode& opcode, Instruction& instruction) {
  opcode.TakeOneOf(
      {"weak", "volatile", "relaxed", "acquire", "release", "acq_rel"});
  opcode.TakeOneOf({"cta", "gpu", "sys"});
  instruction.space = opcode.TakeSpace().value_or(Space::kGeneric);
}

bool DecodeLoadOrStore(Opcode& opcode, Instruction& instruction) {
  TakeOrderingAndSpace(opcode, instruction);
  opcode.TakeOneOf({"ca", "cg", "cs", "cv", "lu", "wb", "wt"});
  const bool loads = opcode.name() == "ld";
  if (loads) opcode.Take("nc");
  Type type = instruction.type;
  int count = opcode.Take("v4") ? 4 : opcode.Take("v2") ? 2 : 1;
  if (type.bits == 128) {
    type.bits = 64;
    count *= 2;
  }
  if (instruction.operand_count != count + 1) return false;
  const auto bind = [&]<typename T>() {
    instruction.run = loads ? Load<T> : Store<T>;
    return true;
  };
  if (type.bits == 8) {
    return type.kind == Type::kSigned ? bind.operator()<int8_t>()
                                      : bind.operator()<uint8_t>();
  }
  if (type.is_float()) type.kind = Type::kBits;
  return VisitInteger(type, bind);
}

// The operands are the old value, the address, and the arguments of `Update`.
template <typename T, typename Update>
void RunAtomic(const Instruction& instruction, const Warp& warp, Lanes lanes) {
  ForEachLane(lanes, [&](int lane) {
    const auto operand = [&](int index) -> Word& {
      return warp.registers[instruction.operands[index]][lane];
    };
    std::byte* const data =
        Resolve(instruction, warp, lane, 1, Access::kWrite, sizeof(T));
    if (data == nullptr) return;
    // Another stream's kernel may be running on another thread.
    const std::atomic_ref<T> cell(*reinterpret_cast<T*>(data));
    const T b = FromBits<T>(operand(2));
    const T c = FromBits<T>(operand(3));
    T old = cell.load();
    while (
        !cell.compare_exchange_weak(old, static_cast<T>(Update()(old, b, c)))) {
    }
    operand(0) = ToBits(old);
  });
}

template <typename T>
bool DecodeAtomic(Opcode& opcode, Instruction& instruction) {
  const auto bind = [&]<typename Update>(Update, int operands = 3) {
    instruction.run = RunAtomic<T, Update>;
    return instruction.operand_count == operands;
  };
  if constexpr (std::floating_point<T>) {
    return opcode.Take("add") && bind([](T old, T b, T) { return old + b; });
  } else {
    if (opcode.Take("add"))
      return bind([](T old, T b, T) { return ToBits(old) + ToBits(b); });
    if (opcode.Take("min"))
      return bind([](T old, T b, T) { return std::min(old, b); });
    if (opcode.Take("max"))
      return bind([](T old, T b, T) { return std::max(old, b); });
    if (opcode.Take("and")) return bind([](T old, T b, T) { return old & b; });
    if (opcode.Take("or")) return bind([](T old, T b, T) { return old | b; });
    if (opcode.Take("exch")) return bind([](T, T b, T) { return b; });
    return opcode.Take("cas") &&
           bind([](T old, T b, T c) { return old == b ? c : old; }, 4);
  }
}

bool DecodeAtomic(Opcode& opcode, Instruction& instruction) {
  TakeOrderingAndSpace(opcode, instruction);
  if (opcode.name() == "red") {  // It is atom without the result.
    std::shift_right(instruction.operands.begin(), instruction.operands.end(),
                     1);
    instruction.operands[0] = kDiscarded;
    ++instruction.operand_count;
  }
  if (instruction.type == kF32) return DecodeAtomic<float>(opcode, instruction);
  if (instruction.type == kF64)
    return DecodeAtomic<double>(opcode, instruction);
  return VisitInteger(instruction.type, [&]<typename T>() {
    return DecodeAtomic<T>(opcode, instruction);
  });
}

}  // namespace

bool DecodeDataMovement(Opcode& opcode, Instruction& instruction) {
  const std::string_view name = opcode.name();
  if (name == "mov") return DecodeMove(instruction);
  if (name == "cvta") {  // See memory.h.
    opcode.Take("to");
    return opcode.TakeSpace() && DecodeMove(instruction);
  }
  if (name == "ld" || name == "st")
    return DecodeLoadOrStore(opcode, instruction);
  return (name == "atom" || name == "red") && DecodeAtomic(opcode, instruction);
}

}  // namespace farhand::internal::ptx
