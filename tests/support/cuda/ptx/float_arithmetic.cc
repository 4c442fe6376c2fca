// Instructions marked .approx give the host's result, which is more accurate
// than a GPU's, unless PTX documents a coarser one.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <string_view>

#include "tests/support/cuda/ptx/families.h"
#include "tests/support/cuda/ptx/floats.h"
#include "tests/support/cuda/ptx/lanewise.h"

namespace farhand::internal::ptx {
namespace {

template <typename Function, typename T, typename... Sources>
bool ComputeFloat(Instruction& instruction,
                  T (Function::* /*call*/)(Sources...) const) {
  return Compute(instruction, [](const Instruction& self, Sources... values) {
    return Finish(self, Function()(Flush(self, values)...));
  });
}

// As Compute(), with the instruction's .ftz and .sat applied.
template <typename Function>
bool ComputeFloat(Instruction& instruction, Function /*function*/) {
  return ComputeFloat(instruction, &Function::operator());
}

// A NaN loses to a number, and -0 is below +0.
template <typename T>
T Minimum(T a, T b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}

template <typename T>
T Maximum(T a, T b) {
  return std::isnan(b) || a > b || (a == b && !std::signbit(a)) ? a : b;
}

// The instructions that take a rounding mode.
template <typename T>
bool DecodeRounded(std::string_view name, Instruction& instruction) {
  if (name == "add")
    return ComputeFloat(instruction, [](T a, T b) { return a + b; });
  if (name == "sub")
    return ComputeFloat(instruction, [](T a, T b) { return a - b; });
  if (name == "mul")
    return ComputeFloat(instruction, [](T a, T b) { return a * b; });
  if (name == "div")
    return ComputeFloat(instruction, [](T a, T b) { return a / b; });
  if (name == "fma" || name == "mad")
    return ComputeFloat(instruction,
                        [](T a, T b, T c) { return std::fma(a, b, c); });
  if (name == "rcp")
    return ComputeFloat(instruction, [](T a) { return 1 / a; });
  if (name == "sqrt")
    return ComputeFloat(instruction, [](T a) { return std::sqrt(a); });
  return false;
}

template <typename T>
bool DecodeExact(Opcode& opcode, Instruction& instruction) {
  const std::string_view name = opcode.name();
  if (name == "abs")
    return ComputeFloat(instruction, [](T a) { return std::abs(a); });
  if (name == "neg") return ComputeFloat(instruction, [](T a) { return -a; });
  if (name == "copysign")
    return Compute(instruction, [](T a, T b) { return std::copysign(b, a); });
  if (name == "min" && opcode.Take("NaN"))
    return ComputeFloat(instruction, [](T a, T b) {
      return std::isunordered(a, b) ? a + b : Minimum(a, b);
    });
  if (name == "max" && opcode.Take("NaN"))
    return ComputeFloat(instruction, [](T a, T b) {
      return std::isunordered(a, b) ? a + b : Maximum(a, b);
    });
  if (name == "min")
    return ComputeFloat(instruction, [](T a, T b) { return Minimum(a, b); });
  if (name == "max")
    return ComputeFloat(instruction, [](T a, T b) { return Maximum(a, b); });

  const std::string_view rounding = opcode.TakeOneOf({"rn", "rz", "rm", "rp"});
  if (name == "div") opcode.Take("full");
  if (!DecodeRounded<T>(name, instruction)) return false;
  SetRounding(instruction, rounding);
  return true;
}

bool DecodeApproximateFloat(std::string_view name, Instruction& instruction) {
  if (name == "div") {
    return ComputeFloat(instruction, [](float a, float b) {
      return std::abs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b;
    });
  }
  if (name == "rsqrt")
    return ComputeFloat(instruction, [](float a) {
      return static_cast<float>(1 / std::sqrt(double{a}));
    });
  if (name == "ex2")
    return ComputeFloat(instruction, [](float a) { return std::exp2(a); });
  if (name == "lg2")
    return ComputeFloat(instruction, [](float a) { return std::log2(a); });
  if (name == "sin")
    return ComputeFloat(instruction, [](float a) { return std::sin(a); });
  if (name == "cos")
    return ComputeFloat(instruction, [](float a) { return std::cos(a); });
  if (name == "tanh")
    return ComputeFloat(instruction, [](float a) { return std::tanh(a); });
  return (name == "rcp" || name == "sqrt") &&
         DecodeRounded<float>(name, instruction);
}

// The .approx.ftz.f64 instructions read and write only a double's high word.
double HighWord(double value) {
  if (std::fpclassify(value) == FP_SUBNORMAL) return std::copysign(0.0, value);
  return FromBits<double>(ToBits(value) >> 32 << 32);
}

bool DecodeApproximateDouble(std::string_view name, Instruction& instruction) {
  if (!instruction.flushes_subnormals) {
    return name == "rsqrt" &&
           Compute(instruction, [](double a) { return 1 / std::sqrt(a); });
  }
  if (name == "rcp")
    return Compute(instruction,
                   [](double a) { return HighWord(1 / HighWord(a)); });
  return name == "rsqrt" && Compute(instruction, [](double a) {
           return HighWord(1 / std::sqrt(HighWord(a)));
         });
}

}  // namespace

bool DecodeFloatArithmetic(Opcode& opcode, Instruction& instruction) {
  const bool single = instruction.type == kF32;
  if (!single && instruction.type != kF64) return false;
  instruction.flushes_subnormals = opcode.Take("ftz");
  instruction.saturates = opcode.Take("sat");
  if (opcode.Take("approx")) {
    return single ? DecodeApproximateFloat(opcode.name(), instruction)
                  : DecodeApproximateDouble(opcode.name(), instruction);
  }
  return single ? DecodeExact<float>(opcode, instruction)
                : DecodeExact<double>(opcode, instruction);
}

}  // namespace farhand::internal::ptx
