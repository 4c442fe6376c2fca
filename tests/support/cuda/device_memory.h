// Memory pools and allocations. Not thread-safe: see Runtime.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_DEVICE_MEMORY_H_
#define FARHAND_TESTS_SUPPORT_CUDA_DEVICE_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "tests/support/cuda/ptx/memory.h"
#include "tests/support/cuda/streams.h"

namespace farhand::internal::stand_in {

// Keeps a pool's accounts. It models no fragmentation.
class Pool {
 public:
  explicit Pool(int gpu) : gpu_(gpu) {}

  // Accounts for an allocation on `stream`, which may reuse memory whose
  // release is queued there. Returns false if the pool would have to grow by
  // more than `free_bytes`.
  bool Take(int64_t bytes, int stream, int64_t free_bytes);
  // A release takes two steps: it is queued, and then its stream reaches it.
  void QueueRelease(int64_t bytes, Position position);
  void EndRelease(Position position);
  // Gives the GPU what it can of the memory beyond `bytes`.
  void TrimTo(uint64_t bytes);

  int gpu() const { return gpu_; }
  int64_t reserved() const { return reserved_; }
  int64_t used() const { return used_; }

  uint64_t release_threshold = 0;
  std::set<int> peers;  // The other GPUs that have access.

 private:
  struct Release {
    Position position;
    int64_t bytes;  // Those that no allocation has reused.
  };

  const int gpu_;
  int64_t reserved_ = 0;
  int64_t used_ = 0;
  int64_t releasing_ = 0;  // The sum over `releases_`.
  std::deque<Release> releases_;
};

struct Allocation {
  uint64_t address = 0;
  int64_t bytes = 0;
  Pool* pool = nullptr;  // Null for pinned host memory.
  // For device memory, null until the first use.
  std::shared_ptr<std::byte[]> data;
  Position start;                // Where it becomes valid.
  Clock uses;                    // The work that has used it.
  std::optional<Clock> release;  // Set when its release is queued.
};

// Device addresses are never reused, and are not valid on the host.
class AddressSpace {
 public:
  static bool IsOnDevice(uint64_t address) { return address >= kFirstAddress; }

  Allocation& AddOnDevice(int64_t bytes, Pool& pool, Position start);
  Allocation& AddPinned(int64_t bytes);
  void Remove(uint64_t address) { allocations_.erase(address); }

  // The allocation that `address` lies in, or null.
  Allocation* Find(uint64_t address);

  // Records a use by the work that ends at `moment`, and returns the allocation
  // that `address` lies in or just past, with its data. If the work may not use
  // it, returns null and sets `problem`.
  const Allocation* Use(uint64_t address, const Moment& moment,
                        std::string& problem);

 private:
  static constexpr uint64_t kFirstAddress = uint64_t{1} << 56;
  // The unused addresses after each device allocation.
  static constexpr uint64_t kGap = 1 << 20;

  Allocation* FindWithin(uint64_t address, uint64_t overrun);

  std::map<uint64_t, Allocation> allocations_;
  uint64_t next_address_ = kFirstAddress + kGap;
};

}  // namespace farhand::internal::stand_in

#endif  // FARHAND_TESTS_SUPPORT_CUDA_DEVICE_MEMORY_H_
