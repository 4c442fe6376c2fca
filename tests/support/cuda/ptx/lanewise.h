// Makes an instruction's handler out of a function on one lane's values.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_LANEWISE_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_LANEWISE_H_

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "tests/support/cuda/ptx/instruction.h"

namespace farhand::internal::ptx {

template <typename T>
T FromBits(uint64_t bits) {
  if constexpr (std::same_as<T, float>) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  } else if constexpr (std::same_as<T, double>) {
    return std::bit_cast<double>(bits);
  } else if constexpr (std::same_as<T, bool>) {
    return (bits & 1) != 0;
  } else {
    return static_cast<T>(bits);
  }
}

template <typename T>
uint64_t ToBits(T value) {
  if constexpr (std::same_as<T, float>) {
    return std::bit_cast<uint32_t>(value);
  } else if constexpr (std::same_as<T, double>) {
    return std::bit_cast<uint64_t>(value);
  } else {
    return static_cast<uint64_t>(value);
  }
}

template <typename Function, typename... Sources>
struct Lanewise {
  static void Run(const Instruction& instruction, const Warp& warp,
                  Lanes lanes) {
    [&]<size_t... kSource>(std::index_sequence<kSource...>) {
      Register& result = warp.registers[instruction.operands[0]];
      const Register* const sources[] = {
          &warp.registers[instruction.operands[kSource + 1]]...};
      ForEachLane(lanes, [&](int lane) {
        result[lane] = ToBits(Apply(
            instruction, FromBits<Sources>((*sources[kSource])[lane])...));
      });
    }(std::index_sequence_for<Sources...>());
  }

  static auto Apply(const Instruction& instruction, Sources... values) {
    if constexpr (std::invocable<Function, Sources...>) {
      return Function()(values...);
    } else {
      return Function()(instruction, values...);
    }
  }

  static bool Bind(Instruction& instruction) {
    instruction.run = Run;
    return instruction.operand_count == 1 + sizeof...(Sources) &&
           instruction.first_operand_terms == 1;
  }
};

// Declared only to deduce a lambda's parameters.
template <typename Function, typename Result, typename... Sources>
Lanewise<Function, Sources...> LanewiseOf(Result (Function::*)(Sources...)
                                              const);
template <typename Function, typename Result, typename... Sources>
Lanewise<Function, Sources...> LanewiseOf(
    Result (Function::*)(const Instruction&, Sources...) const);

// Makes `instruction` set its first operand to a function of the others, and
// returns whether it has as many as that takes. `Function` is a lambda without
// captures, which may take the instruction before the operands.
template <typename Function>
bool Compute(Instruction& instruction, Function /*function*/) {
  return decltype(LanewiseOf(&Function::operator()))::Bind(instruction);
}

// Returns visitor<T>() for the C++ type of an integer of 16 to 64 bits, or else
// false.
template <typename Visitor>
bool VisitInteger(Type type, Visitor visitor) {
  const auto visit = [&]<typename Signed>() {
    return type.kind == Type::kSigned
               ? visitor.template operator()<Signed>()
               : visitor.template operator()<std::make_unsigned_t<Signed>>();
  };
  if (!type.is_integer()) return false;
  if (type.bits == 16) return visit.template operator()<int16_t>();
  if (type.bits == 32) return visit.template operator()<int32_t>();
  return type.bits == 64 && visit.template operator()<int64_t>();
}

// The low `bits` bits set, for `bits` up to 64.
inline uint64_t LowBits(uint64_t bits) {
  return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1;
}

// Widens the value of an integer `type` to 64 bits.
inline uint64_t Extend(uint64_t value, Type type) {
  const int spare = 64 - type.bits;
  return type.kind == Type::kSigned
             ? static_cast<uint64_t>(static_cast<int64_t>(value << spare) >>
                                     spare)
             : value << spare >> spare;
}

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_LANEWISE_H_
