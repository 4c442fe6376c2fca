#include <cstdlib>

#include "gmock/gmock.h"

int main(int argc, char** argv) {
  // See base/thread_rules.h. Daemons that a test starts inherit it.
  setenv("FARHAND_INTERNAL_CHECKS", "1", /*overwrite=*/1);
  testing::InitGoogleMock(&argc, argv);
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  return RUN_ALL_TESTS();
}
