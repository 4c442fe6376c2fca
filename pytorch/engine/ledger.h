#ifndef FARHAND_PYTORCH_ENGINE_LEDGER_H_
#define FARHAND_PYTORCH_ENGINE_LEDGER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <mutex>
#include <vector>

#include "pytorch/engine/channel.h"
#include "pytorch/engine/devices.h"

namespace farhand::pytorch {

inline constexpr uint32_t kHostDevice = 0;

// Counts the engine's memory on each device, and claims it from the worker,
// whose --memory_limit covers arrays and all engines together.
class Ledger {
 public:
  Ledger(Channel& channel, size_t devices)
      : channel_(channel), accounts_(devices) {}

  // Any of an op's threads may call these. Charge() throws
  // c10::OutOfMemoryError if the worker has no room.
  void Charge(uint32_t device, int64_t bytes);
  void Refund(uint32_t device, int64_t bytes) {
    accounts_[device].used -= bytes;
  }

  int64_t used(uint32_t device) const { return accounts_[device].used; }

  // Call the rest between ops.

  // The device's --memory_limit, once the engine has had to claim any of it.
  int64_t limit(uint32_t device) const { return accounts_[device].limit; }
  // Tells the worker just what the engine
  // holds, which gives back the rest of its claims.
  void Settle(const Devices& devices);
  // Asks the worker how full the device is.
  Grant Inquire(uint32_t device);

 private:
  struct Account {
    std::atomic<int64_t> used = 0;
    std::atomic<int64_t> granted = 0;  // The worker is sure to have this much.
    int64_t told = 0;                  // The worker's idea of `used`.
    int64_t limit = std::numeric_limits<int64_t>::max();
  };

  Grant Claim(uint32_t device, int64_t bytes,
              Reply::Kind kind = Reply::Kind::kClaim);

  Channel& channel_;
  std::mutex claiming_;
  std::vector<Account> accounts_;
};

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_ENGINE_LEDGER_H_
