// Reads the FARHAND_STAND_IN_* variables that stand_in.h describes. A malformed
// one ends the process.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_ENVIRONMENT_H_
#define FARHAND_TESTS_SUPPORT_CUDA_ENVIRONMENT_H_

#include <optional>
#include <string>

#include "tests/support/cuda/stand_in.h"

namespace farhand::internal::stand_in {

Settings SettingsFromEnvironment();

struct NamedFailure {
  std::string function;
  int count = 0;
  int error = 0;
};
std::optional<NamedFailure> FailureFromEnvironment();

}  // namespace farhand::internal::stand_in

#endif  // FARHAND_TESTS_SUPPORT_CUDA_ENVIRONMENT_H_
