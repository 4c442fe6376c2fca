#include "worker_cache/bulk/link_gauge.h"

#include <string>

#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

constexpr int64_t kSize = 64 << 20;

// Returns the stripes that each of `count` transfers used, on a link with these
// rates in GB/s.
std::string Transfers(LinkGauge& gauge, int count, double striped,
                      double single) {
  std::string chosen;
  for (int i = 0; i < count; ++i) {
    const uint32_t stripes = gauge.ChooseStripes(kSize);
    const double rate = (stripes > 1 ? striped : single) * 1e9;
    gauge.NoteTransfer(kSize, stripes, absl::Seconds(kSize / rate));
    chosen += std::to_string(stripes);
  }
  return chosen;
}

TEST(LinkGauge, GivesEachStripeFourMebibytes) {
  const LinkGauge gauge;
  EXPECT_EQ(gauge.ChooseStripes(0), 1U);
  EXPECT_EQ(gauge.ChooseStripes((8 << 20) - 1), 1U);
  EXPECT_EQ(gauge.ChooseStripes(8 << 20), 2U);
  EXPECT_EQ(gauge.ChooseStripes(int64_t{1} << 40), 4U);
}

TEST(LinkGauge, NeverTriesOneStripeOnASlowLink) {
  LinkGauge gauge;
  EXPECT_EQ(Transfers(gauge, 6, 0.1, 0.025), "444444");
}

TEST(LinkGauge, KeepsToOneStripeWhileThatIsAsFast) {
  LinkGauge gauge;
  EXPECT_EQ(Transfers(gauge, 5, 4, 4), "41111");
  EXPECT_EQ(Transfers(gauge, 4, 0.1, 0.025), "1444");
}

TEST(LinkGauge, TriesOneStripeEverMoreRarelyIfStripesWin) {
  LinkGauge gauge;
  EXPECT_EQ(Transfers(gauge, 21, 8, 2), "414144144441444444441");
}

TEST(LinkGauge, AllowsOneEagerTransferOnALongLink) {
  LinkGauge gauge;
  EXPECT_FALSE(gauge.BeginEager());
  gauge.NoteRoundTrip(absl::Milliseconds(30));
  EXPECT_TRUE(gauge.BeginEager());
  EXPECT_FALSE(gauge.BeginEager());
  gauge.EndEager();
  EXPECT_TRUE(gauge.BeginEager());
}

TEST(LinkGauge, DoesNotTakeALateGrantForALongLink) {
  LinkGauge gauge;
  gauge.NoteRoundTrip(absl::Microseconds(100));
  gauge.NoteRoundTrip(absl::Seconds(1));
  EXPECT_EQ(gauge.round_trip(), absl::Microseconds(100));
  EXPECT_FALSE(gauge.BeginEager());
}

}  // namespace
}  // namespace farhand::internal
