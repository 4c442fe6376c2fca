#include "pytorch/engine/ledger.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <c10/core/impl/alloc_cpu.h>

#include <algorithm>
#include <limits>
#include <new>
#include <string>

namespace farhand::pytorch {
namespace {

// A claim costs a round trip to the worker. So the engine may be this far ahead
// of its grant, and asks for that much more than it needs.
constexpr int64_t kOverdraft = 1 << 20;
constexpr int64_t kHeadroom = 8 << 20;
constexpr uint32_t kHost = 0;

// PyTorch's own allocator, with each block's size in front of it.
class ChargingAllocator final : public c10::Allocator {
 public:
  static inline Ledger* ledger = nullptr;

  c10::DataPtr allocate(size_t bytes) override {
    if (bytes == 0) return {nullptr, c10::kCPU};
    const auto size = static_cast<int64_t>(
        std::min<size_t>(bytes, std::numeric_limits<int64_t>::max() / 4));
    ledger->Charge(kHost, size);
    char* block = nullptr;
    try {
      block = static_cast<char*>(c10::alloc_cpu(bytes + c10::gAlignment));
    } catch (const c10::Error&) {
      ledger->Refund(kHost, size);
      throw std::bad_alloc();
    }
    *reinterpret_cast<int64_t*>(block) = size;
    char* const data = block + c10::gAlignment;
    return {data, data, &Free, c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &Free; }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  static void Free(void* data) {
    if (data == nullptr) return;
    char* const block = static_cast<char*>(data) - c10::gAlignment;
    ledger->Refund(kHost, *reinterpret_cast<int64_t*>(block));
    c10::free_cpu(block);
  }
};

std::string InMebibytes(int64_t bytes) {
  return c10::str((bytes + (1 << 19)) >> 20, " MiB");
}

}  // namespace

void Ledger::WatchHostAllocations() {
  ChargingAllocator::ledger = this;
  c10::SetCPUAllocator(new ChargingAllocator(), /*priority=*/1);
}

void Ledger::Charge(uint32_t device, int64_t bytes) {
  Account& account = accounts_[device];
  if ((account.used += bytes) <= account.granted + kOverdraft) return;
  const std::lock_guard lock(claiming_);
  const int64_t needed = account.used;
  if (Claim(device, needed + kHeadroom).granted != 0) return;
  const Grant exact = Claim(device, needed);
  if (exact.granted != 0) return;
  account.used -= bytes;
  TORCH_CHECK_WITH(OutOfMemoryError, false, "out of memory: needs ",
                   InMebibytes(bytes), ", ", InMebibytes(exact.in_use), " of ",
                   InMebibytes(exact.limit),
                   " in use; release tensors or raise --memory_limit");
}

void Ledger::Settle() {
  for (uint32_t device = 0; device < accounts_.size(); ++device) {
    Account& account = accounts_[device];
    const int64_t used = account.used;
    if (used == account.told) continue;
    channel_.Write({.kind = Reply::Kind::kHolding,
                    .device = device,
                    .size = static_cast<uint64_t>(used)});
    account.told = used;
    account.granted = std::min<int64_t>(account.granted, used);
  }
}

Grant Ledger::Inquire(uint32_t device) {
  return Claim(device, accounts_[device].used);
}

Grant Ledger::Claim(uint32_t device, int64_t bytes) {
  const Grant grant = channel_.Claim({.kind = Reply::Kind::kClaim,
                                      .device = device,
                                      .size = static_cast<uint64_t>(bytes)});
  if (grant.granted != 0)
    accounts_[device].granted = accounts_[device].told = bytes;
  return grant;
}

}  // namespace farhand::pytorch
