// An instruction's name and modifiers, such as ld.global.v2.u32.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_OPCODE_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_OPCODE_H_

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "tests/support/cuda/ptx/type.h"

namespace farhand::internal::ptx {

// Decoding takes each modifier that it understands. If any is left, the
// instruction is unknown, so that none is ever ignored by accident.
class Opcode {
 public:
  explicit Opcode(std::string_view text);

  std::string_view name() const { return name_; }
  bool has_modifiers() const { return !modifiers_.empty(); }

  // Returns whether it had the modifier.
  bool Take(std::string_view modifier);
  // Takes the first of `choices` that it has. Empty if it has none.
  std::string_view TakeOneOf(std::initializer_list<std::string_view> choices);
  // Each takes the leftmost of its kind.
  std::optional<Type> TakeType();
  std::optional<Space> TakeSpace();

 private:
  template <typename Parse>
  auto TakeFirst(Parse parse);

  std::string_view name_;
  std::vector<std::string_view> modifiers_;
};

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_OPCODE_H_
