#include "device/cpu/host_allocator.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <utility>
#include <vector>

#include "base/allocation.h"
#include "base/errors.h"

namespace farhand::internal {
namespace {

constexpr int64_t kLargeBytes = 256 << 10;
// About what a tensor's handle and buffer take.
constexpr int64_t kBookkeepingBytes = 512;
// MakeRoom() costs a few system calls, so small blocks share one.
constexpr int64_t kSmallBytesPerCheck = 2 << 20;
// What is left to the rest of the process. Small tensors go on for longer, so
// that a worker which is out of memory can still be asked about it.
constexpr int64_t kSpareAfterLarge = 48 << 20;
constexpr int64_t kSpareAfterSmall = 16 << 20;

int64_t PageBytes() {
  static const int64_t kBytes = sysconf(_SC_PAGESIZE);
  return kBytes;
}

int64_t RoundUp(int64_t bytes) {
  return (bytes + PageBytes() - 1) / PageBytes() * PageBytes();
}

// Without the pages of files, such as the program's own.
int64_t ResidentBytes() {
  int64_t mapped = 0;
  int64_t resident = 0;
  int64_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files) * PageBytes();
}

absl::StatusOr<std::byte*> MapPages(int64_t bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return SystemRefused(bytes);
  madvise(pages, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(pages);
}

}  // namespace

HostAllocator::HostAllocator(int64_t max_idle_bytes,
                             std::optional<int64_t> max_growth)
    : max_growth_(max_growth),
      resident_at_start_(max_growth.has_value() ? ResidentBytes() : 0),
      max_idle_bytes_(RoundUp(max_idle_bytes)) {}

HostAllocator::~HostAllocator() {
  for (const auto& [start, size] : idle_) munmap(start, size);
}

absl::Status HostAllocator::Prefill(int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  FARHAND_ASSIGN_OR_RETURN(std::byte* const pages, MapPages(RoundUp(bytes)));
  std::memset(pages, 0, bytes);
  AddIdle(pages, RoundUp(bytes));
  return absl::OkStatus();
}

absl::StatusOr<std::byte*> HostAllocator::Allocate(int64_t bytes) {
  if (bytes < kLargeBytes) return AllocateSmall(bytes);
  bytes = RoundUp(bytes);
  std::byte* pages = TakeIdle(bytes);
  if (pages == nullptr) {
    FARHAND_RETURN_IF_ERROR(MakeRoom(bytes, kSpareAfterLarge));
    FARHAND_ASSIGN_OR_RETURN(pages, MapPages(bytes));
  }
  large_bytes_ += bytes;
  return pages;
}

void HostAllocator::Free(std::byte* data, int64_t bytes) {
  if (bytes < kLargeBytes) return FreeSmall(data, bytes);
  large_bytes_ -= RoundUp(bytes);
  AddIdle(data, RoundUp(bytes));
  ShrinkIdle(max_idle_bytes_);
}

void HostAllocator::StopKeeping() {
  max_idle_bytes_ = 0;
  ShrinkIdle(0);
}

// ---- Small blocks ----

absl::StatusOr<std::byte*> HostAllocator::AllocateSmall(int64_t bytes) {
  const int64_t cost = bytes + kBookkeepingBytes;
  if (small_taken_ + cost - taken_at_check_ > kSmallBytesPerCheck) {
    FARHAND_RETURN_IF_ERROR(MakeRoom(bytes, kSpareAfterSmall));
    taken_at_check_ = small_taken_ + cost;
  }
  void* const block = std::malloc(std::max<int64_t>(bytes, 1));
  if (block == nullptr) return SystemRefused(bytes);
  ++small_blocks_;
  if (const int64_t in_use = (small_taken_ += cost) - small_returned_;
      in_use > small_peak_)
    small_peak_ = in_use;
  return static_cast<std::byte*>(block);
}

void HostAllocator::FreeSmall(std::byte* data, int64_t bytes) {
  std::free(data);
  const int64_t cost = bytes + kBookkeepingBytes;
  --small_blocks_;
  small_returned_ += cost;
  // Trimming walks the whole heap, so it waits until there is much to gain.
  if (const int64_t in_use = small_bytes();
      max_growth_.has_value() &&
      small_peak_ - in_use >
          std::max({max_idle_bytes_ / 2, in_use, kSmallBytesPerCheck}))
    TrimHeap();
}

void HostAllocator::TrimHeap() {
  small_peak_ = small_bytes();
  returned_at_trim_ = small_returned_.load();
  malloc_trim(0);
}

// ---- Limits ----

absl::Status HostAllocator::MakeRoom(int64_t bytes, int64_t spare) {
  if (!SystemWouldGrant(bytes + spare)) {
    ShrinkIdle(0);
    if (small_freed() > kSmallBytesPerCheck) TrimHeap();
    if (!SystemWouldGrant(bytes + spare)) return SystemRefused(bytes);
  }
  if (Excess(bytes) <= 0) return absl::OkStatus();
  if (small_freed() > kSmallBytesPerCheck) TrimHeap();
  ShrinkIdle(std::max<int64_t>(
      idle_bytes() - RoundUp(std::max<int64_t>(Excess(bytes), 0)), 0));

  // What is over now may also be a library's, such as CUDA's. Small blocks can
  // be to blame for at most the pages at their two ends.
  const int64_t excess = Excess(bytes);
  const int64_t most_waste = small_blocks_ * 2 * PageBytes();
  if (excess <= 0 ||
      large_bytes_ + small_bytes() + most_waste + bytes <= *max_growth_)
    return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "out of memory: needs ", FormatBytes(bytes), ", but ",
      small_blocks_.load(),
      " small tensors take far more than their size; release or join them, or "
      "raise --memory_limit"));
}

int64_t HostAllocator::Excess(int64_t bytes) const {
  // Far from the ceiling, it is not worth asking the system.
  const int64_t known = large_bytes_ + small_bytes() + idle_bytes();
  if (!max_growth_.has_value() ||
      known + small_freed() + small_blocks_ * 2 * PageBytes() + bytes <=
          *max_growth_)
    return 0;
  return std::max(ResidentBytes() - resident_at_start_, known) + bytes -
         *max_growth_;
}

// ---- Idle pages ----

int64_t HostAllocator::idle_bytes() const {
  MutexLock lock(mu_);
  return idle_bytes_;
}

std::byte* HostAllocator::TakeIdle(int64_t bytes) {
  MutexLock lock(mu_);
  auto best = idle_.end();
  for (auto range = idle_.begin(); range != idle_.end(); ++range) {
    if (range->second >= bytes &&
        (best == idle_.end() || range->second < best->second))
      best = range;
  }
  if (best == idle_.end()) return nullptr;
  const auto [start, size] = *best;
  idle_.erase(best);
  if (size > bytes) idle_.emplace(start + bytes, size - bytes);
  idle_bytes_ -= bytes;
  return start;
}

void HostAllocator::AddIdle(std::byte* data, int64_t bytes) {
  MutexLock lock(mu_);
  idle_bytes_ += bytes;
  auto range = idle_.emplace(data, bytes).first;
  if (auto after = idle_.extract(data + bytes)) range->second += after.mapped();
  if (range == idle_.begin()) return;
  if (const auto before = std::prev(range);
      before->first + before->second == data) {
    before->second += range->second;
    idle_.erase(range);
  }
}

void HostAllocator::ShrinkIdle(int64_t most) {
  std::vector<std::pair<std::byte*, int64_t>> surplus;
  {
    MutexLock lock(mu_);
    // Small ranges go first, as the least likely to fit a request.
    while (idle_bytes_ > most) {
      const auto smallest = std::ranges::min_element(
          idle_, {}, [](const auto& idle) { return idle.second; });
      const int64_t cut = std::min(smallest->second, idle_bytes_ - most);
      smallest->second -= cut;
      idle_bytes_ -= cut;
      surplus.emplace_back(smallest->first + smallest->second, cut);
      if (smallest->second == 0) idle_.erase(smallest);
    }
  }
  for (const auto& [start, size] : surplus) munmap(start, size);
}

}  // namespace farhand::internal
