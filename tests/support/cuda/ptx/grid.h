// Runs a kernel: the entry point of the PTX interpreter.
//
// It shows bad addresses, missing barriers and wrong results. It cannot show
// races between blocks, weak memory ordering, or the error of instructions that
// are marked .approx.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_GRID_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_GRID_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/support/cuda/ptx/memory.h"
#include "tests/support/cuda/ptx/program.h"

namespace farhand::internal::ptx {

// Sizes along x, y and z.
using Extent = std::array<uint32_t, 3>;

inline int64_t Volume(const Extent& extent) {
  return int64_t{extent[0]} * extent[1] * extent[2];
}

struct Launch {
  Extent grid = {1, 1, 1};
  Extent block = {1, 1, 1};
  int64_t dynamic_shared_bytes = 0;
  std::vector<std::byte> arguments;  // From PackArguments().
  uint64_t seed = 0;                 // Decides the order of the threads.
};

// Copies the arguments, given as cudaLaunchKernel takes them: a pointer to
// each.
std::vector<std::byte> PackArguments(const Program& program,
                                     const void* const* arguments);

// Runs the blocks one at a time, and returns the number of instructions that
// their threads executed. The first fault ends the launch, and the error names
// its block and instruction. Several threads may run one program at once.
absl::StatusOr<int64_t> RunGrid(const Program& program, const Launch& launch,
                                GlobalMemory& global);

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_GRID_H_
