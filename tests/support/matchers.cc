#include "tests/support/matchers.h"

#include "absl/strings/match.h"

namespace farhand::internal {

testing::AssertionResult IsError(const absl::Status& status, Code code,
                                 const std::vector<std::string>& parts) {
  if (status.code() != code)
    return testing::AssertionFailure()
           << "expected " << code << ", got " << status;
  for (const std::string& part : parts) {
    if (!absl::StrContains(status.message(), part))
      return testing::AssertionFailure()
             << "no \"" << part << "\" in " << status;
  }
  return testing::AssertionSuccess();
}

bool Eventually(absl::FunctionRef<bool()> condition) {
  for (const absl::Time deadline = Soon(); absl::Now() < deadline;
       std::this_thread::yield()) {
    if (condition()) return true;
  }
  return false;
}

void InThreads(int count, absl::FunctionRef<void(int)> body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(body, i);
}

}  // namespace farhand::internal
