#ifndef FARHAND_PYTORCH_ENGINE_OPERATORS_H_
#define FARHAND_PYTORCH_ENGINE_OPERATORS_H_

#include <ATen/core/dispatch/Dispatcher.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace farhand::pytorch {

// An ATen op that clients may run, and what the engine needs to know of it.
struct Operator {
  enum class Access : uint8_t { kRead, kReadAndWrite, kOverwrite };
  using Substitute = void (*)(const c10::OperatorHandle&, torch::jit::Stack&);

  // `name` is without "aten::". Throws if this PyTorch has no such op, or if
  // the engine refuses it. The result lasts for good.
  static const Operator& Find(std::string_view name);

  // Replaces the arguments on the stack with the results. If the op crashes the
  // process, the engine's last words name it.
  void Run(torch::jit::Stack& stack) const;

  c10::OperatorHandle handle;
  std::string name;                 // With "aten::".
  std::vector<Access> access;       // For each argument.
  std::vector<int> returned;        // See ReturnedArguments().
  bool is_backward = false;         // See Storage::Extras::unpredicted.
  Substitute substitute = nullptr;  // If set, it runs the op.
};

// Installs the signal handlers that Operator::Run() relies on.
void NameCrashingOps();

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_ENGINE_OPERATORS_H_
