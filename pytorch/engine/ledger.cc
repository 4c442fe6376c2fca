#include "pytorch/engine/ledger.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <string>

namespace farhand::pytorch {
namespace {

// A claim costs a round trip to the worker. So the engine may be this far ahead
// of its grant, and asks for that much more than it needs.
constexpr int64_t kOverdraft = 1 << 20;
constexpr int64_t kHeadroom = 8 << 20;

std::string InMebibytes(int64_t bytes) {
  return c10::str((bytes + (1 << 19)) >> 20, " MiB");
}

}  // namespace

void Ledger::Charge(uint32_t device, int64_t bytes) {
  Account& account = accounts_[device];
  const int64_t used = account.used += bytes;
  if (used <= account.granted + kOverdraft) return;
  const std::lock_guard lock(claiming_);
  const int64_t needed = account.used;
  if (Claim(device, needed + kHeadroom).granted != 0) return;
  const Grant exact = Claim(device, needed, Reply::Kind::kLastClaim);
  if (exact.granted != 0) return;
  account.used -= bytes;
  TORCH_CHECK_WITH(OutOfMemoryError, false, "out of memory: needs ",
                   InMebibytes(bytes), ", ", InMebibytes(exact.in_use), " of ",
                   InMebibytes(exact.limit),
                   " in use; release tensors or raise --memory_limit");
}

void Ledger::Settle(const Devices& devices) {
  for (uint32_t device = 0; device < accounts_.size(); ++device) {
    Account& account = accounts_[device];
    const int64_t used =
        std::max<int64_t>(account.used, devices.CachedBytes(device));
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

Grant Ledger::Claim(uint32_t device, int64_t bytes, Reply::Kind kind) {
  const Grant grant = channel_.Claim(
      {.kind = kind, .device = device, .size = static_cast<uint64_t>(bytes)});
  accounts_[device].limit = grant.limit;
  if (grant.granted != 0)
    accounts_[device].granted = accounts_[device].told = bytes;
  return grant;
}

}  // namespace farhand::pytorch
