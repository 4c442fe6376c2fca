#ifndef FARHAND_TOOLS_SELFTEST_SELFTEST_H_
#define FARHAND_TOOLS_SELFTEST_SELFTEST_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/session.h"

namespace farhand::internal {

struct SelfTestOptions {
  // With none, it starts two.
  std::vector<std::string> workers;
  ConnectOptions connect;  // For `workers`.
  bool quick = false;      // Leaves out the large and the special inputs.
  bool json = false;
};

// Checks each device of the first worker, and prints a row for each check as it
// goes. Fails if any did. A missing GPU is a skipped row, never a passed one.
absl::Status RunSelfTest(const SelfTestOptions& options);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_SELFTEST_SELFTEST_H_
