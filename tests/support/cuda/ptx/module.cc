#include "tests/support/cuda/ptx/module.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace farhand::internal::ptx {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

void BlankComments(std::string& text) {
  for (size_t at = text.find("//"); at != kNowhere; at = text.find("//", at)) {
    while (at < text.size() && text[at] != '\n') text[at++] = ' ';
  }
}

// The start of `text`, from its opening brace to the one that matches.
std::string_view BracedBlock(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return text.substr(0, at + 1);
  }
  return text;
}

// Consumes a list in parentheses, if `text` starts with one.
std::vector<Variable> TakeParameters(std::string_view& text) {
  std::vector<Variable> parameters;
  const size_t open = text.find_first_not_of(" \t\n");
  if (open == kNowhere || text[open] != '(') return parameters;
  const size_t close = text.find(')');
  for (const std::string_view declaration :
       Split(text.substr(open + 1, close - open - 1), ",")) {
    for (const Variable& parameter : ParseDeclaration(declaration))
      parameters.push_back(parameter);
  }
  text.remove_prefix(close + 1);
  return parameters;
}

// `signature` is what lies between ".entry" or ".func" and the body.
Function ParseFunction(std::string_view signature, std::string_view body) {
  Function function = {.results = TakeParameters(signature), .body = body};
  signature.remove_prefix(signature.find_first_not_of(" \t\n"));
  function.name = signature.substr(0, signature.find_first_of(" \t\n("));
  signature.remove_prefix(function.name.size());
  function.parameters = TakeParameters(signature);
  for (const std::string_view directive : Split(signature, ".")) {
    const std::vector<std::string_view> words = Split(directive, " \t\n,");
    if (words.empty() || words[0] != "maxntid") continue;
    function.max_block_threads = 1;
    for (size_t i = 1; i < words.size(); ++i)
      function.max_block_threads *=
          static_cast<int64_t>(ParseLiteral(words[i]).value_or(0));
  }
  return function;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Module>> Module::Parse(std::string text) {
  BlankComments(text);
  std::unique_ptr<Module> module(new Module(std::move(text)));
  if (absl::Status status = module->Index(); !status.ok()) return status;
  return module;
}

absl::Status Module::Index() {
  constexpr std::string_view kTarget = ".target sm_";
  constexpr std::string_view kEndOfHeader = ".address_size 64";
  std::string_view rest = text_;
  if (rest.find(kTarget) == kNowhere || rest.find(kEndOfHeader) == kNowhere)
    return absl::InvalidArgumentError("the text is not 64-bit PTX");
  architecture_ =
      std::stoi(text_.substr(rest.find(kTarget) + kTarget.size(), 3));
  rest.remove_prefix(rest.find(kEndOfHeader) + kEndOfHeader.size());

  while (rest.find('.') != kNowhere) {
    rest.remove_prefix(rest.find('.'));
    const std::string_view head = rest.substr(0, rest.find_first_of(";{="));
    const size_t keyword = std::min(head.find(".entry"), head.find(".func"));
    if (keyword == kNowhere) {
      const std::string_view declaration = rest.substr(0, rest.find(';'));
      const std::vector<Variable> variables = ParseDeclaration(declaration);
      if (variables.empty())
        return absl::UnimplementedError(
            absl::StrCat("unknown declaration: ", head));
      for (const Variable& variable : variables)
        variables_.emplace(variable.name, variable);
      rest.remove_prefix(declaration.size());
      continue;
    }
    rest.remove_prefix(head.size());
    if (!rest.starts_with('{')) continue;  // It is only a prototype.
    Function function = ParseFunction(
        head.substr(head.find_first_of(" \t\n(", keyword)), BracedBlock(rest));
    rest.remove_prefix(function.body.size());
    const std::string_view name = function.name;
    functions_.emplace(name, std::move(function));
  }
  return absl::OkStatus();
}

const Function* Module::FindFunction(std::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : &found->second;
}

const Variable* Module::FindVariable(std::string_view name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : &found->second;
}

}  // namespace farhand::internal::ptx
