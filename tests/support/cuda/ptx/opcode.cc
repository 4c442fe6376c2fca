#include "tests/support/cuda/ptx/opcode.h"

#include "tests/support/cuda/ptx/syntax.h"

namespace farhand::internal::ptx {

Opcode::Opcode(std::string_view text)
    : name_(text.substr(0, text.find('.'))),
      modifiers_(Split(text.substr(name_.size()), ".")) {}

template <typename Parse>
auto Opcode::TakeFirst(Parse parse) {
  for (auto at = modifiers_.begin(); at != modifiers_.end(); ++at) {
    if (const auto parsed = parse(*at)) {
      modifiers_.erase(at);
      return parsed;
    }
  }
  return decltype(parse(name_))();
}

bool Opcode::Take(std::string_view modifier) {
  return TakeFirst([&](std::string_view each) { return each == modifier; });
}

std::string_view Opcode::TakeOneOf(
    std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (Take(choice)) return choice;
  }
  return {};
}

std::optional<Type> Opcode::TakeType() { return TakeFirst(Type::Named); }

std::optional<Space> Opcode::TakeSpace() { return TakeFirst(SpaceNamed); }

}  // namespace farhand::internal::ptx
