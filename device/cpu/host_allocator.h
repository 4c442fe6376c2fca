#ifndef FARHAND_DEVICE_CPU_HOST_ALLOCATOR_H_
#define FARHAND_DEVICE_CPU_HOST_ALLOCATOR_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "base/mutex.h"
#include "device/memory_pool.h"

namespace farhand::internal {

// Host memory. Small blocks come from malloc. Large ones are ranges of pages
// that are kept for reuse, because writing to fresh pages is several times
// slower than the network. Thread-safe.
//
// It never takes the last that the system will give, since gRPC and other
// libraries end the process when they are refused.
class HostAllocator final : public Allocator {
 public:
  // Keeps at most `max_idle_bytes` of freed memory. With `max_growth`, which is
  // only for a process that does little else, it also sees that the resident
  // memory grows by no more than that. Small blocks can cost far more than
  // their size, since each has a handle and keeps whole pages in use.
  explicit HostAllocator(int64_t max_idle_bytes,
                         std::optional<int64_t> max_growth = std::nullopt);
  ~HostAllocator() override;

  // Takes `bytes` from the system now, for later allocations.
  absl::Status Prefill(int64_t bytes);

  absl::StatusOr<std::byte*> Allocate(int64_t bytes) override;
  void Free(std::byte* data, int64_t bytes) override;

  // Gives idle pages back to the system, and keeps none from now on.
  void StopKeeping();

  int64_t idle_bytes() const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  absl::StatusOr<std::byte*> AllocateSmall(int64_t bytes);
  void FreeSmall(std::byte* data, int64_t bytes);
  // From the smallest idle range that is large enough, if there is one.
  std::byte* TakeIdle(int64_t bytes) ABSL_LOCKS_EXCLUDED(mu_);
  void AddIdle(std::byte* data, int64_t bytes) ABSL_LOCKS_EXCLUDED(mu_);
  void ShrinkIdle(int64_t most) ABSL_LOCKS_EXCLUDED(mu_);
  // Makes malloc hand the pages of freed blocks back to the system.
  void TrimHeap();

  // Whether `bytes` more may be taken and `spare` still be had. Gives freed
  // memory back if that helps.
  absl::Status MakeRoom(int64_t bytes, int64_t spare);
  // By how much `bytes` more would pass `max_growth_`.
  int64_t Excess(int64_t bytes) const;

  // In use, and freed since the heap was trimmed.
  int64_t small_bytes() const { return small_taken_ - small_returned_; }
  int64_t small_freed() const { return small_returned_ - returned_at_trim_; }

  const std::optional<int64_t> max_growth_;
  const int64_t resident_at_start_;
  std::atomic<int64_t> max_idle_bytes_;

  std::atomic<int64_t> large_bytes_ = 0;  // In use.
  std::atomic<int64_t> small_blocks_ = 0;
  // Running totals of small blocks, each with an estimate of its bookkeeping.
  std::atomic<int64_t> small_taken_ = 0;
  std::atomic<int64_t> small_returned_ = 0;
  std::atomic<int64_t> taken_at_check_ = 0;  // By MakeRoom().
  std::atomic<int64_t> returned_at_trim_ = 0;
  std::atomic<int64_t> small_peak_ = 0;  // Since the heap was trimmed.

  mutable Mutex mu_;
  // Start to size. No two ranges touch.
  std::map<std::byte*, int64_t> idle_ ABSL_GUARDED_BY(mu_);
  int64_t idle_bytes_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_CPU_HOST_ALLOCATOR_H_
