#include <cmath>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tests/support/cuda/ptx/families.h"
#include "tests/support/cuda/ptx/floats.h"
#include "tests/support/cuda/ptx/lanewise.h"

namespace farhand::internal::ptx {
namespace {

enum Ordering : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

constexpr std::pair<std::string_view, uint8_t> kComparisons[] = {
    {"eq", kEqual},
    {"ne", kLess | kGreater},
    {"lt", kLess},
    {"le", kLess | kEqual},
    {"gt", kGreater},
    {"ge", kGreater | kEqual},
    {"lo", kLess},
    {"ls", kLess | kEqual},
    {"hi", kGreater},
    {"hs", kGreater | kEqual},
    {"equ", kUnordered | kEqual},
    {"neu", kUnordered | kLess | kGreater},
    {"ltu", kUnordered | kLess},
    {"leu", kUnordered | kLess | kEqual},
    {"gtu", kUnordered | kGreater},
    {"geu", kUnordered | kGreater | kEqual},
    {"num", kLess | kEqual | kGreater},
    {"nan", kUnordered}};

template <typename T>
bool Holds(const Instruction& instruction, T a, T b) {
  int ordering = 0;
  if constexpr (std::floating_point<T>) {
    a = Flush(instruction, a);
    b = Flush(instruction, b);
    ordering = std::isunordered(a, b) * kUnordered;
  }
  ordering |= (a < b) * kLess | (a == b) * kEqual | (a > b) * kGreater;
  return (instruction.orderings & ordering) != 0;
}

template <typename T>
bool DecodeSetPredicate(Opcode& opcode, Instruction& instruction) {
  for (const auto& [name, orderings] : kComparisons) {
    if (!opcode.Take(name)) continue;
    instruction.orderings = orderings;
    return Compute(instruction, [](const Instruction& self, T a, T b) {
      return Holds(self, a, b);
    });
  }
  return false;
}

template <typename T>
bool DecodeFloatTest(Opcode& opcode, Instruction& instruction) {
  if (opcode.name() == "setp") {
    instruction.flushes_subnormals = opcode.Take("ftz");
    return DecodeSetPredicate<T>(opcode, instruction);
  }
  if (opcode.Take("finite"))
    return Compute(instruction, [](T a) { return std::isfinite(a); });
  if (opcode.Take("infinite"))
    return Compute(instruction, [](T a) { return std::isinf(a); });
  return opcode.Take("notanumber") &&
         Compute(instruction, [](T a) { return std::isnan(a); });
}

}  // namespace

bool DecodeComparison(Opcode& opcode, Instruction& instruction) {
  const std::string_view name = opcode.name();
  if (name == "selp") {
    return Compute(instruction, [](uint64_t a, uint64_t b, bool first) {
      return first ? a : b;
    });
  }
  if (name != "setp" && name != "testp") return false;
  if (instruction.type == kF32)
    return DecodeFloatTest<float>(opcode, instruction);
  if (instruction.type == kF64)
    return DecodeFloatTest<double>(opcode, instruction);
  return name == "setp" && VisitInteger(instruction.type, [&]<typename T>() {
           return DecodeSetPredicate<T>(opcode, instruction);
         });
}

}  // namespace farhand::internal::ptx
