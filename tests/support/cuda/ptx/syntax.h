// Splits PTX text into its parts, and gives them no meaning. Every string_view
// points into the text that was passed in.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_SYNTAX_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_SYNTAX_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tests/support/cuda/ptx/type.h"

namespace farhand::internal::ptx {

// The pieces of `text` between any of the `separators`, but for empty ones.
std::vector<std::string_view> Split(std::string_view text,
                                    std::string_view separators);

// The bits of an integer, or of a float in hexadecimal such as 0f3F800000.
std::optional<uint64_t> ParseLiteral(std::string_view text);

struct Variable {
  std::string_view name;
  Space space = Space::kGeneric;
  Type type;
  int64_t alignment = 1;
  // 0 for an array of unstated length, which is dynamic shared memory.
  int64_t bytes = 0;
  // Whether it is the like of %r<9>, which declares %r0 to %r8.
  bool numbered = false;
  std::string_view initializer;
};

// Parses a declaration such as ".reg .b32 a, b". Empty if it is malformed.
std::vector<Variable> ParseDeclaration(std::string_view text);

struct Statement {
  enum Kind { kOpenScope, kCloseScope, kLabel, kDeclaration, kInstruction };

  Kind kind;
  std::string_view text;
};

// `body` must have no comments.
std::vector<Statement> SplitStatements(std::string_view body);

struct InstructionSyntax {
  // An operand is one term, or several: {a, b}, (a, b), a|b or [base+offset].
  struct Operand {
    std::vector<std::string_view> terms;
    char bracket = 0;
  };

  std::string_view guard;   // Such as "!%p1", or empty.
  std::string_view opcode;  // With its modifiers: "ld.global.u32".
  std::vector<Operand> operands;
};

InstructionSyntax ParseInstruction(std::string_view text);

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_SYNTAX_H_
