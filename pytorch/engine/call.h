#ifndef FARHAND_PYTORCH_ENGINE_CALL_H_
#define FARHAND_PYTORCH_ENGINE_CALL_H_

#include <ATen/core/stack.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "pytorch/engine/operators.h"
#include "pytorch/engine/storages.h"
#include "pytorch/engine/timeline.h"

namespace farhand::pytorch {

// One run of an ATen op; see Opcode::kCall. Nothing in the instruction is
// trusted. Each method but Fail() may throw.
class Call {
 public:
  // Reads the operands that both kinds of call have.
  Call(Reader& instruction, Devices& devices, Storages& storages,
       Failures& failures, Timeline& timeline);

  // For kCall. Reads the rest of the instruction.
  void RunAsPredicted(Reader& instruction);
  // For kCallAndDescribe. Returns the instruction's result.
  std::string RunAndDescribe(Reader& instruction);

  // Passes `failure` to all that the op was to make or change. Returns false if
  // there is no such thing.
  bool Fail(const FailurePtr& failure);

  // Says what is running, and where, for errors.
  std::string Context() const;

 private:
  // A tensor that the op writes to, as it was before.
  struct Written {
    Storage* storage;
    Layout layout;
    int64_t offset;
    bool wholly;
    at::Tensor tensor;
  };

  void Run();
  void ReadArguments();
  c10::IValue ReadValue(const c10::Type* type, Operator::Access access,
                        bool in_list);
  c10::IValue ReadList(const c10::Type* type, Operator::Access access);
  at::Tensor ReadTensor(Operator::Access access);
  at::Tensor ReadHostTensor();
  std::optional<at::Generator> ReadGenerator();

  // Kernels may restride their outputs. The client's idea of them must hold.
  void RestoreLayout(const Written& written);
  void AdoptResults(Reader predictions);
  void AdoptResult(Reader& predictions, const c10::IValue& result);
  void AdoptTensor(const Layout& predicted, const at::Tensor& result);

  Devices& devices_;
  Storages& storages_;
  Failures& failures_;
  Timeline& timeline_;

  // In the order of the instruction.
  const uint64_t major_version_;
  const uint64_t minor_version_;
  const uint64_t device_;
  const uint64_t settings_;
  const std::string_view name_;
  Reader description_;
  Reader values_;

  const Operator* op_ = nullptr;
  torch::jit::Stack stack_;
  c10::SmallVector<Written, 2> written_;
  c10::SmallVector<Storage*, 4> outputs_;
  size_t outputs_adopted_ = 0;
  // The first problem with an argument. Reading goes on after it, to learn
  // which tensors the op was to write to.
  FailurePtr bad_argument_;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_ENGINE_CALL_H_
