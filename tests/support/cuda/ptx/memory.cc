#include "tests/support/cuda/ptx/memory.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace farhand::internal::ptx {

bool GlobalMemory::Select(uint64_t address, uint64_t bytes) {
  for (const Region& region : found_) {
    if (!region.Holds(address, bytes)) continue;
    latest_ = region;
    return true;
  }
  problem_.clear();
  const Region region = Find(address, problem_);
  if (!problem_.empty()) return false;
  if (!region.Holds(address, bytes)) {
    problem_ = absl::StrCat("out of bounds, at offset ", address - region.begin,
                            " of an allocation of ", region.bytes, " bytes");
    return false;
  }
  latest_ = found_.emplace_back(region);
  return true;
}

uint64_t Window::Add(int64_t bytes, int64_t alignment) {
  constexpr size_t kGap = 32;  // Wider than any access.
  const auto step = static_cast<size_t>(alignment);
  const size_t offset = ((size() + kGap + step - 1) / step | 1) * step;
  in_variable_.resize(offset, 0);
  in_variable_.resize(offset + bytes, 1);
  return base_ + offset;
}

Memory::Memory(Layout layout, int block_threads, GlobalMemory& global)
    : layout_(std::move(layout)),
      global_(global),
      shared_(layout_.shared.size()),
      local_(layout_.local.size() * block_threads) {}

void Memory::StartBlock(std::byte garbage) {
  std::fill(shared_.begin(), shared_.end(), garbage);
  std::fill(local_.begin(), local_.end(), garbage);
}

std::byte* Memory::ResolveInWindow(Space space, Access access, uint64_t address,
                                   uint64_t bytes, int thread) {
  // These spaces' addresses may be in 32-bit registers.
  if (space == Space::kShared || space == Space::kLocal)
    address = static_cast<uint32_t>(address);
  const auto refuse = [&](std::string_view problem) -> std::byte* {
    if (!fault_.empty()) return nullptr;
    fault_ = absl::StrCat(
        "thread ", thread, access == Access::kRead ? " reads " : " writes ",
        bytes, " bytes at 0x", absl::Hex(address), ": ", problem);
    return nullptr;
  };
  const auto in_window = [&](const Window& window, std::byte* data,
                             bool space_matches, bool writable) {
    if (!space_matches && space != Space::kGeneric)
      return refuse("the address is in another state space");
    if (!window.Holds(address, bytes))
      return refuse("out of bounds of every variable");
    if (access == Access::kWrite && !writable)
      return refuse("read-only memory");
    return data + address % Window::kSpan;
  };

  if ((address & (bytes - 1)) != 0) return refuse("misaligned");
  switch (address - address % Window::kSpan) {
    case Window::kShared:
      return in_window(layout_.shared, shared_.data(), space == Space::kShared,
                       /*writable=*/true);
    case Window::kLocal:  // It also holds the parameters of inlined calls.
      return in_window(layout_.local,
                       local_.data() + layout_.local.size() * thread,
                       space == Space::kLocal || space == Space::kParameter,
                       /*writable=*/true);
    case Window::kParameters:
      return in_window(layout_.parameters, layout_.parameter_bytes.data(),
                       space == Space::kParameter, /*writable=*/false);
    case Window::kConstants:
      return in_window(layout_.constants, layout_.constant_bytes.data(),
                       space == Space::kConstant || space == Space::kGlobal,
                       /*writable=*/false);
    default:
      if (space != Space::kGlobal && space != Space::kGeneric)
        return refuse("out of bounds of its state space");
      std::byte* const data = global_.Resolve(address, bytes);
      return data != nullptr ? data : refuse(global_.problem());
  }
}

}  // namespace farhand::internal::ptx
