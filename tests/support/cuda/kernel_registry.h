// The kernels that nvcc's start-up code registers. Not thread-safe: see
// Runtime.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_KERNEL_REGISTRY_H_
#define FARHAND_TESTS_SUPPORT_CUDA_KERNEL_REGISTRY_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "tests/support/cuda/ptx/module.h"
#include "tests/support/cuda/ptx/program.h"

namespace farhand::internal::stand_in {

// The device code of one source file.
struct Fatbin {
  const void* wrapper = nullptr;
  // By compute capability. Each is parsed when it is first needed.
  std::map<int, std::unique_ptr<ptx::Module>> modules;
};

class Kernel {
 public:
  Kernel(Fatbin& fatbin, std::string symbol)
      : fatbin_(fatbin), symbol_(std::move(symbol)) {}

  // What a GPU of `capability` would run. Neither result is ever destroyed.
  absl::StatusOr<const ptx::Module*> ModuleFor(int capability);
  absl::StatusOr<const ptx::Program*> ProgramFor(int capability);

  // Demangled.
  const std::string& name();

  int64_t launches = 0;
  int64_t instructions = 0;

 private:
  Fatbin& fatbin_;
  const std::string symbol_;
  std::string name_;
  std::map<int, ptx::Program> programs_;
};

// By the address of the host function that stands for the kernel.
using KernelRegistry = std::map<const void*, Kernel>;

}  // namespace farhand::internal::stand_in

#endif  // FARHAND_TESTS_SUPPORT_CUDA_KERNEL_REGISTRY_H_
