#ifndef FARHAND_PYTORCH_ENGINE_STORAGES_H_
#define FARHAND_PYTORCH_ENGINE_STORAGES_H_

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pytorch/engine/devices.h"
#include "pytorch/engine/failures.h"
#include "pytorch/engine/ledger.h"
#include "pytorch/wire/layout.h"

namespace farhand::pytorch {

// What a handle of a TORCH_STORAGE entry stands for.
struct Storage {
  // Few storages have any of these.
  struct Extras {
    std::optional<at::Generator> generator;
    // For a ticket: the results that wait for Opcode::kAdopt.
    std::vector<at::Tensor> results;
    // An op's real result, if it differs from the prediction in more than its
    // strides. Results that an op saves for its backward op do so between
    // devices, and that op gets this tensor in place of the storage.
    std::optional<at::Tensor> unpredicted;
  };

  Extras& extras() {
    if (rare == nullptr) rare = std::make_unique<Extras>();
    return *rare;
  }

  // Throws Inherited if the storage has failed.
  void CheckUsable();
  // Notes that an instruction has written to it, and perhaps to all of it.
  void NoteWritten(bool wholly);
  // Notes that an instruction which was to write to it has failed. If it has an
  // older value, that can be used again once the program has seen the error.
  void Fail(FailurePtr cause);

  uint64_t id = 0;
  uint32_t device = 0;
  int64_t bytes = 0;
  // Null until it is needed, so that an op's result can be taken as it is.
  c10::Storage memory;
  int64_t charged = 0;  // On a GPU: what the ledger has for it.
  FailurePtr failure;
  bool has_value = false;
  std::unique_ptr<Extras> rare;
};

// The session's storages, and their memory.
class Storages {
 public:
  Storages(Devices& devices, Ledger& ledger, Failures& failures)
      : devices_(devices), ledger_(ledger), failures_(failures) {}

  void Declare(uint64_t id, uint32_t device, int64_t bytes);
  void Release(uint64_t id);
  // Sets what is said of storages that this engine never had.
  void SetEarlierLoss(FailurePtr loss) { earlier_loss_ = std::move(loss); }

  // Null for an unknown id.
  Storage* Find(uint64_t id);
  // Throws for an unknown id.
  Storage& Get(uint64_t id);

  // Makes sure that there is room for the storage. Only a GPU needs this, since
  // the CPU's allocator charges the ledger by itself.
  void Reserve(Storage& storage);
  void Allocate(Storage& storage);
  void Resize(Storage& storage, int64_t bytes);

  // Throws unless the tensor lies within the storage.
  at::Tensor View(Storage& storage, const Layout& layout, int64_t offset);
  at::Tensor Bytes(Storage& storage, int64_t offset, int64_t size);

  // Makes `result` the storage's value, in `layout`. Their shapes must agree.
  void Adopt(Storage& storage, const Layout& layout, const at::Tensor& result);

 private:
  Devices& devices_;
  Ledger& ledger_;
  Failures& failures_;
  std::unordered_map<uint64_t, Storage> storages_;
  FailurePtr earlier_loss_;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_ENGINE_STORAGES_H_
