#include "base/errors.h"

#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

TEST(Quote, KeepsOutsideTextOnOneShortLine) {
  EXPECT_EQ(Quote("a\n\x1b[2J\"ü"), "\"a\\n\\x1b[2J\\\"ü\"");
  EXPECT_LT(Quote(std::string(1 << 20, 'x')).size(), 300U);
}

TEST(FormatBytes, PicksTheUnit) {
  EXPECT_EQ(FormatBytes(1023), "1023 B");
  EXPECT_EQ(FormatBytes(3 << 19), "1.5 MiB");
  EXPECT_EQ(FormatBytes(INT64_MAX), "8.0 EiB");
}

}  // namespace
}  // namespace farhand::internal
