#include "device/cpu/host_allocator.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "base/errors.h"

namespace farhand::internal {
namespace {

constexpr int64_t kLargeBytes = 256 << 10;
constexpr int64_t kGranule = 64 << 10;  // A multiple of every page size in use.

int64_t RoundUp(int64_t bytes) {
  return (bytes + kGranule - 1) / kGranule * kGranule;
}

absl::Status Refused(int64_t bytes) {
  return absl::ResourceExhaustedError("out of memory: the system refused " +
                                      FormatBytes(bytes));
}

absl::StatusOr<std::byte*> MapPages(int64_t bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return Refused(bytes);
  madvise(pages, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(pages);
}

}  // namespace

HostAllocator::~HostAllocator() {
  for (const auto& [start, size] : idle_) munmap(start, size);
}

absl::Status HostAllocator::Prefill(int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  FARHAND_ASSIGN_OR_RETURN(std::byte* const pages, MapPages(RoundUp(bytes)));
  std::memset(pages, 0, bytes);
  FreePages(pages, RoundUp(bytes));
  return absl::OkStatus();
}

absl::StatusOr<std::byte*> HostAllocator::Allocate(int64_t bytes) {
  if (bytes < kLargeBytes) {
    void* const block = std::malloc(std::max<int64_t>(bytes, 1));
    if (block == nullptr) return Refused(bytes);
    return static_cast<std::byte*>(block);
  }
  if (std::byte* const pages = TakeIdle(RoundUp(bytes))) return pages;
  return MapPages(RoundUp(bytes));
}

void HostAllocator::Free(std::byte* data, int64_t bytes) {
  if (bytes < kLargeBytes) {
    std::free(data);
  } else {
    FreePages(data, RoundUp(bytes));
  }
}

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

void HostAllocator::FreePages(std::byte* data, int64_t bytes) {
  std::vector<std::pair<std::byte*, int64_t>> surplus;
  {
    MutexLock lock(mu_);
    idle_bytes_ += bytes;
    auto range = idle_.emplace(data, bytes).first;
    if (auto after = idle_.extract(data + bytes))
      range->second += after.mapped();
    if (range != idle_.begin()) {
      if (const auto before = std::prev(range);
          before->first + before->second == data) {
        before->second += range->second;
        idle_.erase(range);
      }
    }
    // Small ranges go first, as the least likely to fit a request.
    while (idle_bytes_ > RoundUp(max_idle_bytes_)) {
      const auto smallest = std::ranges::min_element(
          idle_, {}, [](const auto& idle) { return idle.second; });
      const int64_t cut =
          std::min(smallest->second, idle_bytes_ - RoundUp(max_idle_bytes_));
      smallest->second -= cut;
      idle_bytes_ -= cut;
      surplus.emplace_back(smallest->first + smallest->second, cut);
      if (smallest->second == 0) idle_.erase(smallest);
    }
  }
  for (const auto& [start, size] : surplus) munmap(start, size);
}

}  // namespace farhand::internal
