// The memory that a kernel sees, with every access checked.
//
// All state spaces share one flat range of addresses, so converting an address
// to or from a generic one changes nothing. Shared, local, parameter and
// constant variables each have a window at a low address. Any other address is
// global memory.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_MEMORY_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/cuda/ptx/type.h"

namespace farhand::internal::ptx {

// Device addresses from `begin`, and the host memory that holds their bytes.
struct Region {
  bool Holds(uint64_t address, uint64_t count) const {
    return address - begin < bytes && count <= bytes - (address - begin);
  }

  uint64_t begin = 0;
  uint64_t bytes = 0;
  std::byte* data = nullptr;
};

// The allocations that one piece of work may use.
class GlobalMemory {
 public:
  virtual ~GlobalMemory() = default;

  // Returns the host memory behind `bytes` bytes at `address`, valid while this
  // object lives. On failure, returns null and sets problem().
  std::byte* Resolve(uint64_t address, uint64_t bytes) {
    if (!latest_.Holds(address, bytes) && !Select(address, bytes))
      return nullptr;
    return latest_.data + (address - latest_.begin);
  }
  const std::string& problem() const { return problem_; }

 protected:
  // Returns the allocation that `address` lies in or overruns. Otherwise sets
  // `problem` to a phrase such as "freed memory".
  virtual Region Find(uint64_t address, std::string& problem) = 0;

 private:
  bool Select(uint64_t address, uint64_t bytes);

  Region latest_;
  std::vector<Region> found_;
  std::string problem_;
};

// The layout of one state space's variables. They lie apart, so that an overrun
// of one does not land in the next.
class Window {
 public:
  static constexpr uint64_t kSpan = 1 << 24;
  static constexpr uint64_t kShared = 1 * kSpan;
  static constexpr uint64_t kLocal = 2 * kSpan;
  static constexpr uint64_t kParameters = 3 * kSpan;
  static constexpr uint64_t kConstants = 4 * kSpan;

  static bool IsLocal(uint64_t address) {
    return static_cast<uint32_t>(address) - kLocal < kSpan;
  }

  explicit Window(uint64_t base) : base_(base) {}

  // Returns the address of a new variable, which has no more than the alignment
  // that it asks for.
  uint64_t Add(int64_t bytes, int64_t alignment);

  bool Holds(uint64_t address, uint64_t bytes) const {
    const uint64_t offset = address - base_;
    return offset + bytes <= in_variable_.size() && in_variable_[offset] != 0 &&
           in_variable_[offset + bytes - 1] != 0;
  }
  size_t size() const { return in_variable_.size(); }

 private:
  uint64_t base_;
  std::vector<uint8_t> in_variable_;
};

struct Layout {
  Window shared{Window::kShared};
  Window local{Window::kLocal};
  Window parameters{Window::kParameters};
  Window constants{Window::kConstants};
  // The contents of the last two windows.
  std::vector<std::byte> parameter_bytes;
  std::vector<std::byte> constant_bytes;
};

enum class Access : uint8_t { kRead, kWrite };

// The memory of one launch, which runs one block at a time.
class Memory {
 public:
  Memory(Layout layout, int block_threads, GlobalMemory& global);

  // Fills shared and local memory with `garbage`.
  void StartBlock(std::byte garbage);

  // Returns the host memory for an access by the block's thread number
  // `thread`. If the access is not allowed, returns null and sets fault().
  // `bytes` is a power of two.
  std::byte* Resolve(Space space, Access access, uint64_t address,
                     uint64_t bytes, int thread) {
    if ((address & (bytes - 1)) == 0 &&
        address >= Window::kConstants + Window::kSpan &&
        (space == Space::kGlobal || space == Space::kGeneric)) {
      if (std::byte* const data = global_.Resolve(address, bytes)) return data;
    }
    return ResolveInWindow(space, access, address, bytes, thread);
  }

  // The first access that was refused, or empty.
  const std::string& fault() const { return fault_; }

 private:
  std::byte* ResolveInWindow(Space space, Access access, uint64_t address,
                             uint64_t bytes, int thread);

  Layout layout_;
  GlobalMemory& global_;
  std::vector<std::byte> shared_;
  std::vector<std::byte> local_;  // A frame for each thread.
  std::string fault_;
};

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_MEMORY_H_
