#ifndef FARHAND_PYTORCH_ENGINE_LEDGER_H_
#define FARHAND_PYTORCH_ENGINE_LEDGER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "pytorch/engine/channel.h"

namespace farhand::pytorch {

// Counts the engine's memory on each device, and claims it from the worker,
// whose --memory_limit covers arrays and all engines together.
class Ledger {
 public:
  Ledger(Channel& channel, size_t devices)
      : channel_(channel), accounts_(devices) {}

  // From now on, all that PyTorch allocates on the CPU is charged, an op's
  // temporary tensors included. The ledger must never be destroyed.
  void WatchHostAllocations();

  // Any of an op's threads may call these. Charge() throws
  // c10::OutOfMemoryError if the worker has no room.
  void Charge(uint32_t device, int64_t bytes);
  void Refund(uint32_t device, int64_t bytes) {
    accounts_[device].used -= bytes;
  }

  // Call these two between ops. The first tells the worker just what the engine
  // holds, which gives back the rest of its claims.
  void Settle();
  Grant Inquire(uint32_t device);

 private:
  struct Account {
    std::atomic<int64_t> used = 0;
    std::atomic<int64_t> granted = 0;  // The worker is sure to have this much.
    int64_t told = 0;                  // The worker's idea of `used`.
  };

  Grant Claim(uint32_t device, int64_t bytes);

  Channel& channel_;
  std::mutex claiming_;
  std::vector<Account> accounts_;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_ENGINE_LEDGER_H_
