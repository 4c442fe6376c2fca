#ifndef FARHAND_DEVICE_CPU_HOST_ALLOCATOR_H_
#define FARHAND_DEVICE_CPU_HOST_ALLOCATOR_H_

#include <cstddef>
#include <cstdint>
#include <map>

#include "base/mutex.h"
#include "device/memory_pool.h"

namespace farhand::internal {

// Host memory. Small blocks come from malloc. Large ones are ranges of pages
// that are kept for reuse, because writing to fresh pages is several times
// slower than the network. Thread-safe.
class HostAllocator final : public Allocator {
 public:
  // Keeps at most `max_idle_bytes` of freed pages.
  explicit HostAllocator(int64_t max_idle_bytes)
      : max_idle_bytes_(max_idle_bytes) {}
  ~HostAllocator() override;

  // Takes `bytes` from the system now, for later allocations.
  absl::Status Prefill(int64_t bytes);

  absl::StatusOr<std::byte*> Allocate(int64_t bytes) override;
  void Free(std::byte* data, int64_t bytes) override;

  int64_t idle_bytes() const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  // From the smallest idle range that is large enough, if there is one.
  std::byte* TakeIdle(int64_t bytes) ABSL_LOCKS_EXCLUDED(mu_);
  void FreePages(std::byte* data, int64_t bytes) ABSL_LOCKS_EXCLUDED(mu_);

  const int64_t max_idle_bytes_;

  mutable Mutex mu_;
  // Start to size. No two ranges touch.
  std::map<std::byte*, int64_t> idle_ ABSL_GUARDED_BY(mu_);
  int64_t idle_bytes_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_CPU_HOST_ALLOCATOR_H_
