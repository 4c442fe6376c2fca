// The PTX of one source file, indexed by name.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_MODULE_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_MODULE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/support/cuda/ptx/syntax.h"

namespace farhand::internal::ptx {

// A kernel, or a function that kernels call.
struct Function {
  std::string_view name;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  int64_t max_block_threads = 1024;
  // With its braces. Most kernels never run, so it is parsed only on demand.
  std::string_view body;
};

// Immutable. What it returns lives as long as it does.
class Module {
 public:
  static absl::StatusOr<std::unique_ptr<Module>> Parse(std::string text);

  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  // What it was compiled for: 90 for compute_90.
  int architecture() const { return architecture_; }

  // Each returns null if the module defines no such thing.
  const Function* FindFunction(std::string_view name) const;
  const Variable* FindVariable(std::string_view name) const;

 private:
  explicit Module(std::string text) : text_(std::move(text)) {}

  absl::Status Index();

  const std::string text_;
  int architecture_ = 0;
  std::unordered_map<std::string_view, Function> functions_;
  std::unordered_map<std::string_view, Variable> variables_;
};

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_MODULE_H_
