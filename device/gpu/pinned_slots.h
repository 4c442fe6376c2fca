#ifndef FARHAND_DEVICE_GPU_PINNED_SLOTS_H_
#define FARHAND_DEVICE_GPU_PINNED_SLOTS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "base/status_macros.h"
#include "device/memory_pool.h"

namespace farhand::internal {

// Equal pieces of pinned memory. Pinning is slow, so it is done a block at a
// time and never undone. Thread-safe.
class PinnedSlots {
 public:
  PinnedSlots(std::unique_ptr<Allocator> pinned, int64_t slot_bytes,
              int slots_in_a_block)
      : pinned_(std::move(pinned)),
        slot_bytes_(slot_bytes),
        block_bytes_(slot_bytes * slots_in_a_block) {}

  ~PinnedSlots() {
    for (std::byte* const block : blocks_) pinned_->Free(block, block_bytes_);
  }

  absl::StatusOr<std::byte*> Take() ABSL_LOCKS_EXCLUDED(mu_) {
    {
      MutexLock lock(mu_);
      if (!free_.empty()) {
        std::byte* const slot = free_.back();
        free_.pop_back();
        return slot;
      }
    }
    FARHAND_ASSIGN_OR_RETURN(std::byte* const block,
                             pinned_->Allocate(block_bytes_));
    MutexLock lock(mu_);
    blocks_.push_back(block);
    for (int64_t offset = slot_bytes_; offset < block_bytes_;
         offset += slot_bytes_)
      free_.push_back(block + offset);
    return block;
  }

  void Return(std::byte* slot) ABSL_LOCKS_EXCLUDED(mu_) {
    MutexLock lock(mu_);
    free_.push_back(slot);
  }

 private:
  const std::unique_ptr<Allocator> pinned_;
  const int64_t slot_bytes_;
  const int64_t block_bytes_;

  Mutex mu_;
  std::vector<std::byte*> blocks_ ABSL_GUARDED_BY(mu_);
  std::vector<std::byte*> free_ ABSL_GUARDED_BY(mu_);
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_GPU_PINNED_SLOTS_H_
