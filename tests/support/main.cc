#include <cstdlib>

#include "absl/log/log_sink_registry.h"
#include "gmock/gmock.h"

int main(int argc, char** argv) {
  // See base/thread_rules.h. Daemons that a test starts inherit it.
  setenv("FARHAND_INTERNAL_CHECKS", "1", /*overwrite=*/1);
  // Abseil makes its list of log sinks at the first use, under locks that TSan
  // cannot see. Were a gRPC thread to log first, adding a sink would seem to
  // race.
  absl::FlushLogSinks();
  testing::InitGoogleMock(&argc, argv);
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  return RUN_ALL_TESTS();
}
