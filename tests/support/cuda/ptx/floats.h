// What PTX's floating-point instructions have in common.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_FLOATS_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_FLOATS_H_

#include <bit>
#include <cfenv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>

#include "tests/support/cuda/ptx/instruction.h"

namespace farhand::internal::ptx {

// Applies .ftz, which affects only float32.
template <std::floating_point T>
T Flush(const Instruction& instruction, T value) {
  return std::same_as<T, float> && instruction.flushes_subnormals &&
                 std::abs(value) < std::numeric_limits<T>::min()
             ? std::copysign(T{0}, value)
             : value;
}

// Applies .sat and .ftz to a result. A GPU gives only one float32 NaN.
template <std::floating_point T>
T Finish(const Instruction& instruction, T value) {
  if (instruction.saturates) value = value > 0 ? std::fmin(value, T{1}) : 0;
  if constexpr (std::same_as<T, float>) {
    if (std::isnan(value)) return std::bit_cast<float>(uint32_t{0x7FFFFFFF});
  }
  return Flush(instruction, value);
}

// Makes an instruction that has its handler run in the rounding mode that
// `modifier` names: "rn", "rz", "rm" or "rp", with or without a final "i".
inline void SetRounding(Instruction& instruction, std::string_view modifier) {
  if (modifier.empty() || modifier[1] == 'n') return;
  instruction.rounding_mode = modifier[1] == 'z'   ? FE_TOWARDZERO
                              : modifier[1] == 'm' ? FE_DOWNWARD
                                                   : FE_UPWARD;
  instruction.run_rounded = instruction.run;
  instruction.run = [](const Instruction& self, const Warp& warp, Lanes lanes) {
    std::fesetround(self.rounding_mode);
    self.run_rounded(self, warp, lanes);
    std::fesetround(FE_TONEAREST);
  };
}

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_FLOATS_H_
