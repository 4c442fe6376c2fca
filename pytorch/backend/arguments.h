#ifndef FARHAND_PYTORCH_BACKEND_ARGUMENTS_H_
#define FARHAND_PYTORCH_BACKEND_ARGUMENTS_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "pytorch/backend/op_traits.h"
#include "pytorch/backend/storage.h"

namespace farhand::pytorch {

// Where an op runs.
struct Site {
  // That of its first tensor on the device, or else of its device argument.
  static Site Of(const OpTraits& op, Values arguments);

  TargetPtr target;
  c10::Device device;  // What PyTorch calls it.
};

// Whether the arguments have tensors on two devices, leaving out CPU scalars.
bool SpansDevices(Values arguments);

// An op's arguments as an instruction has them; see Opcode::kCall.
class EncodedArguments {
 public:
  // Throws if an argument is on the wrong device, or cannot be sent.
  EncodedArguments(const OpTraits& op, const Site& site, Values arguments);

  // Equal for two calls of an op only if their results have the same layouts.
  std::string_view key() const { return key_.bytes(); }

  // Begins an instruction with the operands that both kinds of call have.
  void WriteCall(Writer& instruction) const;

  // Those that the instruction names. The caller adds the results'.
  c10::SmallVector<const RemoteHandle*, 8>& storages() { return storages_; }

 private:
  void Add(const c10::IValue& value, const OpTraits::Argument& argument);
  void AddTensor(const at::Tensor& tensor, const OpTraits::Argument& argument);
  void AddHostTensor(const at::Tensor& tensor);
  void AddNumber(const c10::IValue& number, bool is_mere_value);
  void AddGenerator(const at::Generator& generator);
  [[noreturn]] void ThrowMixedDevices(const at::Tensor& tensor) const;

  const OpTraits& op_;
  const Site& site_;
  const bool rehearsing_;
  const uint64_t settings_;
  // What else shapes depend on, and then the description.
  Writer key_;
  size_t description_start_ = 0;
  Writer values_;
  c10::SmallVector<const RemoteHandle*, 8> storages_;
  std::shared_ptr<const RemoteStorage> generator_;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_ARGUMENTS_H_
