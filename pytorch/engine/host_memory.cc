#include "pytorch/engine/host_memory.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <limits>
#include <memory>
#include <new>

namespace farhand::pytorch {
namespace {

Ledger* host_ledger = nullptr;
// Since the last trim. Threads may race for it, since it need not be exact.
std::atomic<int64_t> peak_host_bytes = 0;

// It lies just before a tensor's data.
struct BlockHeader {
  void* block;
  int64_t bytes;
};

BlockHeader& HeaderOf(void* data) {
  return static_cast<BlockHeader*>(data)[-1];
}

void AskForHugePages(void* data, size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, data, bytes) != nullptr)
    madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

// It aligns blocks by itself, since malloc() is much faster than
// posix_memalign().
class ChargingAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t size) override {
    if (size == 0) return {nullptr, c10::kCPU};
    size = std::min<size_t>(size, std::numeric_limits<int64_t>::max() / 4);
    const auto bytes = static_cast<int64_t>(size);
    host_ledger->Charge(kHostDevice, bytes);
    size_t room = size + c10::gAlignment;
    void* const block = std::malloc(sizeof(BlockHeader) + room);
    if (block == nullptr) {
      host_ledger->Refund(kHostDevice, bytes);
      throw std::bad_alloc();
    }
    void* data = static_cast<BlockHeader*>(block) + 1;
    HeaderOf(std::align(c10::gAlignment, size, data, room)) = {block, bytes};
    AskForHugePages(data, size);
    if (const int64_t used = host_ledger->used(kHostDevice);
        used > peak_host_bytes)
      peak_host_bytes = used;
    return {data, data, &Free, c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &Free; }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  static void Free(void* data) {
    if (data == nullptr) return;
    host_ledger->Refund(kHostDevice, HeaderOf(data).bytes);
    std::free(HeaderOf(data).block);
  }
};

}  // namespace

void ManageHostMemory(Ledger& ledger) {
  host_ledger = &ledger;
  c10::SetCPUAllocator(new ChargingAllocator(), /*priority=*/1);
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
}

void TrimHostMemory(int64_t most_kept) {
  const int64_t used = host_ledger->used(kHostDevice);
  if (peak_host_bytes - used <= most_kept) return;
  peak_host_bytes = used;
  malloc_trim(0);
}

}  // namespace farhand::pytorch
