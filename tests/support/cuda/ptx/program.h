// A kernel in the form that the interpreter runs.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_PROGRAM_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_PROGRAM_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/support/cuda/ptx/instruction.h"
#include "tests/support/cuda/ptx/memory.h"
#include "tests/support/cuda/ptx/module.h"

namespace farhand::internal::ptx {

struct Program {
  struct Constant {
    RegisterId id;
    uint64_t value;
  };
  struct Parameter {
    uint64_t offset;  // In the window of parameters.
    int64_t bytes;
  };

  // Decodes a kernel, and inlines the functions that it calls. Fails if any of
  // their instructions is unknown, whether or not it would run. `module` must
  // outlive the result.
  static absl::StatusOr<Program> Decode(const Module& module,
                                        std::string_view kernel);

  std::vector<Instruction> code;
  RegisterId register_count = kSpecialRegisters;
  std::vector<Constant> constants;
  std::vector<Parameter> parameters;
  Layout layout;
  int64_t static_shared_bytes = 0;
  // The register for the address of dynamic shared memory, if it uses any.
  std::optional<RegisterId> dynamic_shared;
  int64_t max_block_threads = 0;
  bool has_block_barrier = false;
  // Whether it has a relaxed, acquiring or volatile load of global memory,
  // which is how a block waits for an earlier one, as in CUB's scans and sorts.
  bool may_wait_for_earlier_blocks = false;
};

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_PROGRAM_H_
