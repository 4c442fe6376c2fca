#include "tests/support/cuda/kernel_registry.h"

#include <cxxabi.h>

#include <cstdlib>

#include "base/status_macros.h"
#include "tests/support/cuda/ptx/fatbin.h"

namespace farhand::internal::stand_in {

absl::StatusOr<const ptx::Module*> Kernel::ModuleFor(int capability) {
  std::unique_ptr<ptx::Module>& module = fatbin_.modules[capability];
  if (module == nullptr) {
    FARHAND_ASSIGN_OR_RETURN(std::string text,
                             ptx::ExtractPtx(fatbin_.wrapper, capability));
    FARHAND_ASSIGN_OR_RETURN(module, ptx::Module::Parse(std::move(text)));
  }
  return module.get();
}

absl::StatusOr<const ptx::Program*> Kernel::ProgramFor(int capability) {
  if (!programs_.contains(capability)) {
    FARHAND_ASSIGN_OR_RETURN(const ptx::Module* const module,
                             ModuleFor(capability));
    FARHAND_ASSIGN_OR_RETURN(programs_[capability],
                             ptx::Program::Decode(*module, symbol_));
  }
  return &programs_[capability];
}

const std::string& Kernel::name() {
  if (name_.empty()) {
    char* const demangled =
        abi::__cxa_demangle(symbol_.c_str(), nullptr, nullptr, nullptr);
    name_ = demangled != nullptr ? demangled : symbol_;
    std::free(demangled);
  }
  return name_;
}

}  // namespace farhand::internal::stand_in
