#include "tests/support/cuda/ptx/syntax.h"

#include <algorithm>
#include <charconv>

namespace farhand::internal::ptx {
namespace {

constexpr std::string_view kBlanks = " \t\n";

void SkipAny(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

// Removes and returns what comes before the first of the `ends`.
std::string_view TakeUntil(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

// Consumes the directives that start a declaration, such as ".shared .align 4
// .b8", and returns a nameless variable that has them.
Variable TakeDirectives(std::string_view& text) {
  Variable variable;
  for (SkipAny(text, kBlanks); text.starts_with('.'); SkipAny(text, kBlanks)) {
    text.remove_prefix(1);
    const std::string_view directive = TakeUntil(text, " \t\n.");
    if (directive == "align") {
      SkipAny(text, kBlanks);
      variable.alignment = static_cast<int64_t>(
          ParseLiteral(TakeUntil(text, kBlanks)).value_or(1));
    } else if (const std::optional<Type> type = Type::Named(directive)) {
      variable.type = *type;
    } else if (variable.space == Space::kGeneric) {
      // Only the first space counts: a second says where a pointer points.
      variable.space = SpaceNamed(directive).value_or(Space::kGeneric);
    }
  }
  variable.bytes = variable.type.bytes();
  variable.alignment = std::max(variable.alignment, variable.bytes);
  return variable;
}

}  // namespace

std::vector<std::string_view> Split(std::string_view text,
                                    std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (SkipAny(text, separators); !text.empty(); SkipAny(text, separators))
    pieces.push_back(TakeUntil(text, separators));
  return pieces;
}

std::optional<uint64_t> ParseLiteral(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.ends_with('U')) text.remove_suffix(1);
  int base = 10;
  if (text.size() > 2 && text[0] == '0' &&
      std::string_view("xXfFdD").find(text[1]) != std::string_view::npos) {
    base = 16;
    text.remove_prefix(2);
  }
  uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return negative ? -value : value;
}

std::vector<Variable> ParseDeclaration(std::string_view text) {
  Variable common = TakeDirectives(text);
  if (common.space == Space::kGeneric || common.type.bits == 0) return {};
  const std::string_view names = TakeUntil(text, "=");
  common.initializer = text;

  std::vector<Variable> variables;
  for (std::string_view declarator : Split(names, " \t\n,")) {
    Variable& variable = variables.emplace_back(common);
    variable.name = TakeUntil(declarator, "[<");
    variable.numbered = declarator.starts_with('<');
    if (variable.numbered) continue;
    if (declarator == "[]") variable.bytes = 0;
    for (const std::string_view length : Split(declarator, "[]")) {
      const std::optional<uint64_t> count = ParseLiteral(length);
      if (!count) return {};
      variable.bytes *= static_cast<int64_t>(*count);
    }
  }
  return variables;
}

std::vector<Statement> SplitStatements(std::string_view body) {
  std::vector<Statement> statements;
  for (SkipAny(body, " \t\n;"); !body.empty(); SkipAny(body, " \t\n;")) {
    if (body[0] == '{' || body[0] == '}') {
      statements.push_back(
          {body[0] == '{' ? Statement::kOpenScope : Statement::kCloseScope});
      body.remove_prefix(1);
      continue;
    }
    std::string_view rest = body;
    const std::string_view word = TakeUntil(rest, " \t\n.:;");
    if (rest.starts_with(':')) {
      statements.push_back({Statement::kLabel, word});
      body = rest.substr(1);
      continue;
    }
    const std::string_view text = TakeUntil(body, ";");
    if (text.starts_with(".pragma")) continue;
    statements.push_back(
        {text[0] == '.' ? Statement::kDeclaration : Statement::kInstruction,
         text});
  }
  return statements;
}

InstructionSyntax ParseInstruction(std::string_view text) {
  InstructionSyntax syntax;
  if (text.starts_with('@')) {
    syntax.guard = TakeUntil(text, kBlanks).substr(1);
    SkipAny(text, kBlanks);
  }
  syntax.opcode = TakeUntil(text, " \t\n{");
  for (SkipAny(text, kBlanks); !text.empty(); SkipAny(text, " \t\n,})]")) {
    InstructionSyntax::Operand& operand = syntax.operands.emplace_back();
    if (text[0] == '{' || text[0] == '(' || text[0] == '[') {
      operand.bracket = text[0];
      text.remove_prefix(1);
    }
    operand.terms = Split(TakeUntil(text, operand.bracket != 0 ? "})]" : ","),
                          operand.bracket == '[' ? " \t\n+" : " \t\n,|");
  }
  return syntax;
}

}  // namespace farhand::internal::ptx
