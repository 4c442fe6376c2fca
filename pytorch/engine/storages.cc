#include "pytorch/engine/storages.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <utility>

namespace farhand::pytorch {

void Storage::CheckUsable() {
  if (failure == nullptr) return;
  if (!has_value || !failure->seen) throw Inherited{failure};
  failure = nullptr;
}

void Storage::NoteWritten(bool wholly) {
  if (wholly) failure = nullptr;
  if (failure == nullptr) has_value = true;
  if (rare != nullptr) rare->unpredicted.reset();
}

void Storage::Fail(FailurePtr cause) {
  if (id > cause->last_storage) has_value = false;
  failure = std::move(cause);
}

void Storages::Declare(uint64_t id, uint32_t device, int64_t bytes) {
  storages_.emplace(id, Storage{.id = id,
                                .device = device,
                                .bytes = std::max<int64_t>(bytes, 0)});
  failures_.NoteStorage(id);
}

void Storages::Release(uint64_t id) {
  const auto found = storages_.find(id);
  if (found == storages_.end()) return;
  if (const Storage& storage = found->second; storage.charged > 0)
    ledger_.Refund(storage.device, storage.charged);
  storages_.erase(found);
}

Storage* Storages::Find(uint64_t id) {
  const auto found = storages_.find(id);
  return found != storages_.end() ? &found->second : nullptr;
}

Storage& Storages::Get(uint64_t id) {
  Storage* const storage = Find(id);
  if (storage == nullptr && earlier_loss_ != nullptr)
    throw Inherited{earlier_loss_};
  TORCH_CHECK_VALUE(storage != nullptr, "there is no storage ", id);
  return *storage;
}

void Storages::Reserve(Storage& storage) {
  if (storage.charged >= storage.bytes || devices_.Use(storage.device).is_cpu())
    return;
  ledger_.Charge(storage.device, storage.bytes - storage.charged);
  storage.charged = storage.bytes;
}

void Storages::Allocate(Storage& storage) {
  if (storage.memory) return;
  Reserve(storage);
  storage.memory =
      at::empty({storage.bytes},
                at::device(devices_.Use(storage.device)).dtype(c10::kByte))
          .storage();
}

void Storages::Resize(Storage& storage, int64_t bytes) {
  Storage old = {.device = storage.device,
                 .bytes = std::exchange(storage.bytes, bytes),
                 .memory = std::exchange(storage.memory, {})};
  ledger_.Refund(storage.device, std::exchange(storage.charged, 0));
  const int64_t kept = std::min(old.bytes, bytes);
  if (!old.memory || kept == 0) return;
  // If there is no room, the value is gone.
  const bool had_value = std::exchange(storage.has_value, false);
  Bytes(storage, 0, kept).copy_(Bytes(old, 0, kept));
  storage.has_value = had_value;
}

at::Tensor Storages::View(Storage& storage, const Layout& layout,
                          int64_t offset) {
  const int64_t needed = layout.StorageBytes(offset);
  TORCH_CHECK(needed <= storage.bytes, "a tensor of shape ",
              c10::IntArrayRef(layout.sizes), " and strides ",
              c10::IntArrayRef(layout.strides), " at offset ", offset,
              " needs ", needed, " bytes, but its storage has ", storage.bytes);
  Allocate(storage);
  return layout.Over(storage.memory,
                     storage.memory.device().is_cpu() ? c10::DispatchKey::CPU
                                                      : c10::DispatchKey::CUDA,
                     offset);
}

at::Tensor Storages::Bytes(Storage& storage, int64_t offset, int64_t size) {
  return View(storage, {.dtype = c10::kByte, .sizes = {size}, .strides = {1}},
              offset);
}

void Storages::Adopt(Storage& storage, const Layout& layout,
                     const at::Tensor& result) {
  Reserve(storage);
  // An op may return one of its inputs, or a view of one, without saying so.
  if (result.device() == devices_.Use(storage.device) &&
      layout.Matches(result) && !result._is_zerotensor() &&
      result.storage_offset() == 0 && result.storage().use_count() == 1 &&
      std::cmp_greater_equal(result.storage().nbytes(), storage.bytes)) {
    storage.memory = result.storage();
  } else {
    View(storage, layout, 0).copy_(result, /*non_blocking=*/result.is_cpu());
  }
  storage.NoteWritten(/*wholly=*/true);
}

}  // namespace farhand::pytorch
