#include "tests/support/cuda/ptx/program.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <unordered_map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "tests/support/cuda/ptx/families.h"
#include "tests/support/cuda/ptx/opcode.h"
#include "tests/support/cuda/ptx/syntax.h"

namespace farhand::internal::ptx {
namespace {

template <typename Value>
using Names = std::unordered_map<std::string_view, Value>;

std::optional<RegisterId> SpecialRegisterNamed(std::string_view name) {
  static constexpr std::pair<std::string_view, RegisterId> kVectors[] = {
      {"%tid.", kThreadX},
      {"%ntid.", kBlockSizeX},
      {"%ctaid.", kBlockX},
      {"%nctaid.", kGridSizeX}};
  static constexpr std::pair<std::string_view, RegisterId> kScalars[] = {
      {"%laneid", kLaneId},
      {"%lanemask_eq", kLanesEqual},
      {"%lanemask_lt", kLanesBelow},
      {"%lanemask_le", kLanesUpTo},
      {"%lanemask_gt", kLanesAbove},
      {"%lanemask_ge", kLanesFrom},
      {"_", kDiscarded}};
  for (const auto& [prefix, x] : kVectors) {
    if (name.substr(0, name.size() - 1) == prefix && name.back() >= 'x' &&
        name.back() <= 'z')
      return x + (name.back() - 'x');
  }
  for (const auto& [known, id] : kScalars) {
    if (name == known) return id;
  }
  return std::nullopt;
}

bool DecodeFamily(const Opcode& opcode, Instruction& instruction) {
  for (const auto decode :
       {DecodeDataMovement, DecodeComparison, DecodeConversion,
        DecodeIntegerArithmetic, DecodeFloatArithmetic, DecodeBitOperation,
        DecodeSynchronization}) {
    Opcode remaining = opcode;
    Instruction decoded = instruction;
    if (!decode(remaining, decoded)) continue;
    instruction = decoded;
    // Only these read the "!" of a predicate.
    const bool may_negate =
        opcode.name() == "vote" || decoded.control == Control::kBlockBarrier;
    return !remaining.has_modifiers() &&
           (may_negate || !decoded.predicate_negated);
  }
  return false;
}

bool MayPollGlobalMemory(Opcode opcode) {
  const Space space = opcode.TakeSpace().value_or(Space::kGlobal);
  return opcode.name() == "ld" && space == Space::kGlobal &&
         !opcode.TakeOneOf({"relaxed", "acquire", "volatile"}).empty();
}

absl::Status Unknown(std::string_view what, std::string_view text) {
  return absl::UnimplementedError(absl::StrCat("unknown ", what, ": ", text));
}

class Decoder {
 public:
  explicit Decoder(const Module& module) : module_(module) {}

  absl::StatusOr<Program> DecodeKernel(const Function& kernel) && {
    program_.max_block_threads = kernel.max_block_threads;
    Scope parameters;
    for (const Variable& parameter : kernel.parameters) {
      const uint64_t address =
          program_.layout.parameters.Add(parameter.bytes, parameter.alignment);
      program_.parameters.push_back(
          {address - Window::kParameters, parameter.bytes});
      parameters.symbols[parameter.name] = {Constant(address)};
    }
    FARHAND_RETURN_IF_ERROR(DecodeBody(kernel, std::move(parameters)));
    program_.code.push_back({.control = Control::kExit, .text = "exit"});
    return std::move(program_);
  }

 private:
  // A register, or the constant register that holds a variable's address.
  struct Symbol {
    RegisterId id;
    bool is_pair = false;  // A 128-bit register takes `id` and the next.
  };

  // What a pair of braces declares.
  struct Scope {
    Names<Symbol> symbols;
    Names<Type> numbered_registers;  // By prefix. Each is made on first use.
    Names<uint32_t> labels;
    // Indices in the code, with the labels that they are yet to be given.
    std::vector<std::pair<size_t, std::string_view>> branches;
  };

  static constexpr std::string_view kReturnLabel = "the end of the function";
  static constexpr int kDeepestCall = 16;

  // `outermost` declares the function's parameters and results.
  absl::Status DecodeBody(const Function& function, Scope outermost) {
    if (++call_depth_ > kDeepestCall)
      return Unknown("recursion", function.name);
    std::vector<Scope> callers_scopes = std::exchange(scopes_, {});
    scopes_.push_back(std::move(outermost));
    for (const Statement& statement : SplitStatements(function.body))
      FARHAND_RETURN_IF_ERROR(DecodeStatement(statement));
    scopes_.back().labels[kReturnLabel] = NextIndex();
    FARHAND_RETURN_IF_ERROR(CloseScope());
    scopes_ = std::move(callers_scopes);
    --call_depth_;
    return absl::OkStatus();
  }

  absl::Status DecodeStatement(const Statement& statement) {
    switch (statement.kind) {
      case Statement::kOpenScope:
        scopes_.emplace_back();
        return absl::OkStatus();
      case Statement::kCloseScope:
        return CloseScope();
      case Statement::kLabel:
        scopes_.back().labels[statement.text] = NextIndex();
        return absl::OkStatus();
      case Statement::kDeclaration:
        return Declare(statement.text);
      default:
        return DecodeInstruction(statement.text);
    }
  }

  absl::Status CloseScope() {
    const Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    for (const auto& [index, label] : scope.branches) {
      if (const auto found = scope.labels.find(label);
          found != scope.labels.end()) {
        program_.code[index].branch_target = found->second;
      } else if (scopes_.empty()) {
        return Unknown("label", label);
      } else {
        scopes_.back().branches.emplace_back(index, label);
      }
    }
    return absl::OkStatus();
  }

  absl::Status Declare(std::string_view text) {
    const std::vector<Variable> variables = ParseDeclaration(text);
    if (variables.empty()) return Unknown("declaration", text);
    Scope& scope = scopes_.back();
    for (const Variable& variable : variables) {
      if (variable.numbered) {
        scope.numbered_registers[variable.name] = variable.type;
      } else if (variable.space == Space::kShared) {
        // Every call of a function sees the same one.
        FARHAND_ASSIGN_OR_RETURN(scope.symbols[variable.name],
                                 PlaceOnce(variable));
      } else {
        FARHAND_ASSIGN_OR_RETURN(scope.symbols[variable.name], Place(variable));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Symbol> Place(const Variable& variable) {
    Layout& layout = program_.layout;
    switch (variable.space) {
      case Space::kRegister:
        return NewRegister(variable.type);
      case Space::kShared:
        if (variable.bytes == 0) {
          if (!program_.dynamic_shared)
            program_.dynamic_shared = NewRegister().id;
          return Symbol{*program_.dynamic_shared};
        }
        program_.static_shared_bytes += variable.bytes;
        return Symbol{
            Constant(layout.shared.Add(variable.bytes, variable.alignment))};
      case Space::kLocal:
      case Space::kParameter:
        return Symbol{
            Constant(layout.local.Add(variable.bytes, variable.alignment))};
      default:
        return PlaceTable(variable);
    }
  }

  absl::StatusOr<Symbol> PlaceOnce(const Variable& variable) {
    if (!placed_once_.contains(variable.name)) {
      FARHAND_ASSIGN_OR_RETURN(placed_once_[variable.name], Place(variable));
    }
    return placed_once_[variable.name];
  }

  // A global variable can only be read, as the math library reads its tables.
  absl::StatusOr<Symbol> PlaceTable(const Variable& variable) {
    Layout& layout = program_.layout;
    const uint64_t address =
        layout.constants.Add(variable.bytes, variable.alignment);
    layout.constant_bytes.resize(layout.constants.size());
    size_t offset = address - Window::kConstants;
    for (const std::string_view element :
         Split(variable.initializer, " \t\n={},")) {
      const std::optional<uint64_t> value = ParseLiteral(element);
      if (!value || offset >= layout.constant_bytes.size())
        return Unknown("initializer", variable.name);
      std::memcpy(&layout.constant_bytes[offset], &*value,
                  variable.type.bytes());
      offset += variable.type.bytes();
    }
    return Symbol{Constant(address)};
  }

  Symbol NewRegister(Type type = {}) {
    const Symbol symbol = {program_.register_count, type.bits == 128};
    program_.register_count += symbol.is_pair ? 2 : 1;
    return symbol;
  }

  RegisterId Constant(uint64_t value) {
    const auto [entry, is_new] = constants_.try_emplace(value);
    if (is_new) {
      entry->second = NewRegister().id;
      program_.constants.push_back({entry->second, value});
    }
    return entry->second;
  }

  absl::StatusOr<Symbol> Lookup(std::string_view term) {
    if (const std::optional<uint64_t> value = ParseLiteral(term))
      return Symbol{Constant(*value)};
    const std::string_view prefix =
        term.substr(0, term.find_last_not_of("0123456789") + 1);
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->symbols.find(term);
          found != scope->symbols.end())
        return found->second;
      if (const auto found = scope->numbered_registers.find(prefix);
          found != scope->numbered_registers.end() && prefix != term)
        return scope->symbols[term] = NewRegister(found->second);
    }
    if (const std::optional<RegisterId> id = SpecialRegisterNamed(term))
      return Symbol{*id};
    if (term == "WARP_SZ") return Symbol{Constant(kWarpSize)};
    if (const Variable* const variable = module_.FindVariable(term))
      return PlaceOnce(*variable);
    return Unknown("operand", term);
  }

  absl::Status DecodeInstruction(std::string_view text) {
    const InstructionSyntax syntax = ParseInstruction(text);
    Instruction instruction = {.text = text};
    if (!syntax.guard.empty()) {
      instruction.guarded = true;
      instruction.guard_negated = syntax.guard.starts_with('!');
      FARHAND_ASSIGN_OR_RETURN(
          const Symbol guard,
          Lookup(syntax.guard.substr(instruction.guard_negated ? 1 : 0)));
      instruction.guard = guard.id;
    }
    Opcode opcode(syntax.opcode);
    for (const std::string_view name : {"bra", "call", "ret", "exit", "trap"}) {
      if (opcode.name() == name)
        return DecodeControlFlow(opcode, syntax, instruction);
    }
    for (const InstructionSyntax::Operand& operand : syntax.operands)
      FARHAND_RETURN_IF_ERROR(AddOperand(operand, instruction));
    instruction.type = opcode.TakeType().value_or(Type());
    if (!DecodeFamily(opcode, instruction)) return Unknown("instruction", text);
    program_.has_block_barrier |= instruction.control == Control::kBlockBarrier;
    program_.may_wait_for_earlier_blocks |= MayPollGlobalMemory(opcode);
    program_.code.push_back(instruction);
    return absl::OkStatus();
  }

  absl::Status AddOperand(InstructionSyntax::Operand operand,
                          Instruction& instruction) {
    if (operand.bracket == '[' && operand.terms.size() == 2) {
      const std::optional<uint64_t> offset = ParseLiteral(operand.terms[1]);
      if (!offset) return Unknown("address", instruction.text);
      instruction.address_offset = static_cast<int64_t>(*offset);
      operand.terms.pop_back();
    }
    for (std::string_view term : operand.terms) {
      if (term.starts_with('!')) {
        instruction.predicate_negated = true;
        term.remove_prefix(1);
      }
      FARHAND_ASSIGN_OR_RETURN(const Symbol symbol, Lookup(term));
      for (RegisterId half = 0; half < (symbol.is_pair ? 2 : 1); ++half) {
        if (instruction.operand_count == Instruction::kMaxOperands)
          return Unknown("instruction", instruction.text);
        instruction.operands[instruction.operand_count++] = symbol.id + half;
      }
    }
    if (instruction.first_operand_terms == 0)
      instruction.first_operand_terms = instruction.operand_count;
    return absl::OkStatus();
  }

  absl::Status DecodeControlFlow(Opcode& opcode,
                                 const InstructionSyntax& syntax,
                                 Instruction instruction) {
    opcode.Take("uni");
    const std::string_view name = opcode.name();
    if (opcode.has_modifiers() ||
        (name == "bra" && syntax.operands.size() != 1))
      return Unknown("instruction", instruction.text);
    if (name == "call") return InlineCall(syntax, instruction);
    if (name == "bra" || (name == "ret" && call_depth_ > 1)) {
      instruction.control = Control::kBranch;
      scopes_.back().branches.emplace_back(
          NextIndex(),
          name == "bra" ? syntax.operands[0].terms[0] : kReturnLabel);
    } else {
      instruction.control = name == "trap" ? Control::kTrap : Control::kExit;
    }
    program_.code.push_back(instruction);
    return absl::OkStatus();
  }

  // call (results), function, (arguments). The function's results and
  // parameters become other names for the caller's variables.
  absl::Status InlineCall(const InstructionSyntax& syntax, Instruction call) {
    const Function* function = nullptr;
    std::vector<std::string_view> actuals;
    for (const InstructionSyntax::Operand& operand : syntax.operands) {
      if (operand.bracket == 0) {
        function = module_.FindFunction(operand.terms[0]);
      } else {
        actuals.insert(actuals.end(), operand.terms.begin(),
                       operand.terms.end());
      }
    }
    if (function == nullptr ||
        actuals.size() !=
            function->results.size() + function->parameters.size())
      return Unknown("function", call.text);
    Scope formals;
    auto actual = actuals.begin();
    for (const auto* variables : {&function->results, &function->parameters}) {
      for (const Variable& formal : *variables) {
        FARHAND_ASSIGN_OR_RETURN(formals.symbols[formal.name],
                                 Lookup(*actual++));
      }
    }

    // The call itself becomes a branch past the body, for the lanes that its
    // guard leaves out.
    if (!call.guarded) call.guard = Constant(1);
    call.guarded = true;
    call.guard_negated = !call.guard_negated;
    call.control = Control::kBranch;
    const uint32_t index = NextIndex();
    program_.code.push_back(call);
    FARHAND_RETURN_IF_ERROR(DecodeBody(*function, std::move(formals)));
    program_.code[index].branch_target = NextIndex();
    return absl::OkStatus();
  }

  uint32_t NextIndex() const {
    return static_cast<uint32_t>(program_.code.size());
  }

  const Module& module_;
  Program program_;
  std::vector<Scope> scopes_;  // Of the function being decoded; innermost last.
  int call_depth_ = 0;
  Names<Symbol> placed_once_;
  std::unordered_map<uint64_t, RegisterId> constants_;
};

}  // namespace

absl::StatusOr<Program> Program::Decode(const Module& module,
                                        std::string_view kernel) {
  const Function* const function = module.FindFunction(kernel);
  if (function == nullptr) return Unknown("kernel", kernel);
  return Decoder(module).DecodeKernel(*function);
}

}  // namespace farhand::internal::ptx
