#include "base/thread_rules.h"

#include <cstdlib>

#include "absl/log/log.h"

namespace farhand::internal {

void ReportBrokenThreadRule(const char* action, const char* state) {
  if (std::getenv("FARHAND_INTERNAL_CHECKS") != nullptr) {
    LOG(FATAL) << action << " while " << state;
  }
}

}  // namespace farhand::internal
