// The parts of the samplers. tests/python/random_test.py checks their
// distributions.

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "gmock/gmock.h"
#include "kernels/random/exact_math.h"
#include "kernels/random/philox.h"
#include "kernels/random/rejection_samplers.h"

namespace farhand::internal::random {
namespace {

using ::testing::FieldsAre;

// The known answers that come with the authors' library, Random123.
TEST(Philox, GivesThePublishedAnswers) {
  EXPECT_THAT((Seed{0, 0}.At(0)),
              FieldsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  constexpr uint64_t kOnes = std::numeric_limits<uint64_t>::max();
  EXPECT_THAT((Seed{kOnes, kOnes}.At(kOnes)),
              FieldsAre(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd));
  EXPECT_THAT(
      (Seed{0x299f31d0'a4093822, 0x03707344'13198a2e}.At(0x85a308d3'243f6a88)),
      FieldsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

template <typename T>
void ExpectClose(T actual, double expected) {
  EXPECT_LE(std::abs(actual - expected),
            4 * std::numeric_limits<T>::epsilon() * std::abs(expected) +
                std::numeric_limits<T>::denorm_min())
      << actual << " is not " << expected;
}

template <typename T>
void ExpectAccurateFunctions() {
  for (int i = -1000; i <= 1000; ++i) {
    const T angle = std::numbers::pi_v<T> / 4000 * static_cast<T>(i);
    ExpectClose(Sine(angle), std::sin(double{angle}));
    ExpectClose(Cosine(angle), std::cos(double{angle}));
    for (const T x : {1 + angle, std::exp(100 * angle)})
      ExpectClose(Log(x), std::log(double{x}));
  }
}

TEST(ExactMath, IsGoodToAFewUnitsInTheLastPlace) {
  ExpectAccurateFunctions<float>();
  ExpectAccurateFunctions<double>();
  for (int i = 1; i < 2000; ++i) {
    const double x = -0.38 * i;
    ExpectClose(Exp(x), std::exp(x));
    ExpectClose(Log1p(-std::exp(x)), std::log1p(-std::exp(x)));
  }
}

TEST(LogPoissonChance, AgreesWithTheDefinition) {
  for (const double mean : {10.0, 33.3, 1000.0}) {
    for (const double k : {0, 1, 15, 16, 40, 999, 5000}) {
      EXPECT_NEAR(LogPoissonChance(k, mean),
                  k * std::log(mean) - mean - std::lgamma(k + 1), 1e-10);
    }
  }
}

}  // namespace
}  // namespace farhand::internal::random
