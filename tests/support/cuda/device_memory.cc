#include "tests/support/cuda/device_memory.h"

#include <algorithm>
#include <iterator>
#include <new>

namespace farhand::internal::stand_in {
namespace {

constexpr int64_t kPoolStep = 2 << 20;
constexpr int64_t kAlignment = 256;

int64_t RoundUp(int64_t bytes, int64_t step) {
  return (bytes + step - 1) / step * step;
}

std::shared_ptr<std::byte[]> Garbage(int64_t bytes) {
  static constexpr std::align_val_t kAligned{kAlignment};
  auto* const data = static_cast<std::byte*>(operator new(bytes, kAligned));
  std::fill_n(data, bytes, std::byte{0xCD});
  return {data, [](std::byte* block) { operator delete(block, kAligned); }};
}

}  // namespace

bool Pool::Take(int64_t bytes, int stream, int64_t free_bytes) {
  bytes = RoundUp(bytes, kAlignment);
  int64_t reusable = 0;
  for (const Release& release : releases_) {
    if (release.position.stream == stream) reusable += release.bytes;
  }
  int64_t reused = std::min(bytes, reusable);
  const int64_t needed =
      RoundUp(used_ + bytes + releasing_ - reused, kPoolStep);
  if (needed - reserved_ > free_bytes) return false;
  reserved_ = std::max(reserved_, needed);
  used_ += bytes;
  releasing_ -= reused;
  for (Release& release : releases_) {
    if (release.position.stream != stream) continue;
    const int64_t part = std::min(reused, release.bytes);
    release.bytes -= part;
    reused -= part;
  }
  std::erase_if(releases_, [](const Release& each) { return each.bytes == 0; });
  return true;
}

void Pool::QueueRelease(int64_t bytes, Position position) {
  bytes = RoundUp(bytes, kAlignment);
  used_ -= bytes;
  releasing_ += bytes;
  releases_.push_back({position, bytes});
}

void Pool::EndRelease(Position position) {
  const auto found = std::ranges::find_if(releases_, [&](const Release& each) {
    return each.position.stream == position.stream &&
           each.position.count == position.count;
  });
  if (found == releases_.end()) return;
  releasing_ -= found->bytes;
  releases_.erase(found);
}

void Pool::TrimTo(uint64_t bytes) {
  const auto kept = static_cast<int64_t>(std::min<uint64_t>(bytes, reserved_));
  reserved_ = RoundUp(std::max(kept, used_ + releasing_), kPoolStep);
}

Allocation& AddressSpace::AddOnDevice(int64_t bytes, Pool& pool,
                                      Position start) {
  const uint64_t address = next_address_;
  next_address_ += RoundUp(bytes, kAlignment) + kGap;
  return allocations_[address] = {
             .address = address, .bytes = bytes, .pool = &pool, .start = start};
}

Allocation& AddressSpace::AddPinned(int64_t bytes) {
  const std::shared_ptr<std::byte[]> data = Garbage(bytes);
  const auto address = reinterpret_cast<uint64_t>(data.get());
  return allocations_[address] = {
             .address = address, .bytes = bytes, .data = data};
}

Allocation* AddressSpace::Find(uint64_t address) {
  return FindWithin(address, 0);
}

Allocation* AddressSpace::FindWithin(uint64_t address, uint64_t overrun) {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  Allocation& allocation = std::prev(after)->second;
  return address - allocation.address < allocation.bytes + overrun ? &allocation
                                                                   : nullptr;
}

const Allocation* AddressSpace::Use(uint64_t address, const Moment& moment,
                                    std::string& problem) {
  Allocation* const allocation =
      FindWithin(address, IsOnDevice(address) ? kGap / 2 : 0);
  if (allocation == nullptr) {
    problem = "the memory was freed, or never allocated";
  } else if (!moment.clock.Covers(allocation->start)) {
    problem = "nothing orders this use after the memory's allocation";
  } else if (allocation->release &&
             !allocation->release->Covers(moment.position)) {
    problem = "nothing orders this use before the memory's release";
  } else {
    allocation->uses.Join(moment.position);
    if (allocation->data == nullptr)
      allocation->data = Garbage(allocation->bytes);
    return allocation;
  }
  return nullptr;
}

}  // namespace farhand::internal::stand_in
