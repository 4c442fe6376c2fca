// Samplers with parameters. Each makes one element, from as many draws as that
// takes. Every loop is bounded, and a parameter that is out of range gives NaN
// or 0.

#ifndef FARHAND_KERNELS_RANDOM_REJECTION_SAMPLERS_H_
#define FARHAND_KERNELS_RANDOM_REJECTION_SAMPLERS_H_

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "kernels/element.h"
#include "kernels/random/exact_math.h"
#include "kernels/random/philox.h"
#include "kernels/random/standard_samplers.h"

namespace farhand::internal::random {

// At least half of all tries succeed, so this many fail once in 2^128 elements.
inline constexpr int kMostTries = 128;

FARHAND_HOST_DEVICE inline uint64_t UpperProduct(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<uint64_t>(static_cast<__uint128_t>(a) * b >> 64);
#endif
}

// `low` plus one of the `count` numbers from 0, by Lemire's method. All of it
// is modulo 2^64, so a count of 0 stands for 2^64.
struct Integer {
  FARHAND_HOST_DEVICE uint64_t operator()(Draws draws, uint64_t low,
                                          uint64_t count) const {
    uint64_t bits = 0;
    for (int tries = 0; tries < kMostTries; ++tries) {
      const Words words = draws.Next();
      bits = uint64_t{words.b} << 32 | words.a;
      if (count == 0) return low + bits;
      // Refusing 2^64 % count of the patterns leaves each result equally many.
      const uint64_t remainder = bits * count;
      if (remainder >= count || remainder >= (0 - count) % count) break;
    }
    return low + UpperProduct(bits, count);
  }
};

// With a scale of 1, by the method of Marsaglia and Tsang.
struct Gamma {
  FARHAND_HOST_DEVICE double operator()(Draws draws, double shape) const {
    if (!(shape > 0))
      return shape == 0 ? 0 : std::numeric_limits<double>::quiet_NaN();
    if (shape > std::numeric_limits<double>::max()) return shape;
    // The method needs a shape of at least 1. A number for shape + 1, times a
    // uniform one to the power 1 / shape, is a number for the shape itself.
    const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
    const double c = 1 / (3 * std::sqrt(d));
    for (int tries = 0; tries < kMostTries; ++tries) {
      const double x = Normal<double>::From(draws.Next()).of[0];
      const double t = c * x;
      if (t <= -1) continue;
      const Words words = draws.Next();
      const double u = 1 - Unit(words.a, words.b);
      if (u >= 1 - 0.0331 * (x * x) * (x * x) &&
          Log(u) >= x * x / 2 + d * (3 * (Log1p(t) - t) - t * t * (3 + t)))
        continue;
      const double value = d * ((1 + t) * (1 + t) * (1 + t));
      return shape < 1 ? value * Exp(-Decay(words.c, words.d) / shape) : value;
    }
    return d;
  }
};

// The log of the chance that a Poisson number with this mean is `k`.
FARHAND_HOST_DEVICE inline double LogPoissonChance(double k, double mean) {
  if (k < 16) {
    double factorial = 1;
    for (int i = 2; i <= k; ++i) factorial *= i;
    return k * Log(mean) - mean - Log(factorial);
  }
  // Stirling's series, in an order that does not cancel for a huge mean.
  const double r = 1 / (k * k);
  const double correction =
      (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r / 1680))) / k;
  const double excess = k - mean;
  const double log_ratio = k < mean / 2 ? Log(k / mean) : Log1p(excess / mean);
  return excess - k * log_ratio - Log(2 * std::numbers::pi * k) / 2 -
         correction;
}

// Below this mean, a count is found by adding up its chances from 0.
inline constexpr double kSmallMean = 10;

// `chance` is that of 0, and ratio(k) is that of k over that of k - 1.
template <typename Ratio>
FARHAND_HOST_DEVICE int64_t SmallCount(Draws draws, double chance,
                                       Ratio ratio) {
  const Words words = draws.Next();
  double rest = Unit(words.a, words.b);
  int k = 0;
  // Rounding may leave the sum just short of 1, so it stops at a tiny chance.
  while (rest >= chance && k < 100) {
    rest -= chance;
    chance *= ratio(k + 1.0);
    if (chance < 0x1p-60) break;
    ++k;
  }
  return k;
}

// Hörmann's transformed rejection with a squeeze (1993), for larger means. The
// constants come from his papers on the two distributions.
struct Hat {
  // log_chance(k) is on the scale that `height` sets.
  template <typename LogChance>
  FARHAND_HOST_DEVICE int64_t Sample(Draws draws, double largest,
                                     LogChance log_chance) const {
    for (int tries = 0; tries < kMostTries; ++tries) {
      const Words words = draws.Next();
      const double u = Unit(words.a, words.b) - 0.5;
      const double v = 1 - Unit(words.c, words.d);
      const double edge = 0.5 - std::fabs(u);
      const double k = std::floor((2 * a / edge + b) * u + centre);
      if (!(k >= 0 && k <= largest)) continue;
      if ((edge >= 0.07 && v <= squeeze) ||
          Log(v * height / (a / (edge * edge) + b)) <= log_chance(k))
        return Truncate<int64_t>(k);
    }
    return Truncate<int64_t>(centre);
  }

  double a, b, centre, squeeze, height;
};

struct Poisson {
  FARHAND_HOST_DEVICE int64_t operator()(Draws draws, double mean) const {
    if (!(mean > 0 && mean < 0x1p63)) return 0;
    if (mean < kSmallMean)
      return SmallCount(draws, Exp(-mean), [=](double k) { return mean / k; });
    const double b = 0.931 + 2.53 * std::sqrt(mean);
    const Hat hat = {.a = -0.059 + 0.02483 * b,
                     .b = b,
                     .centre = mean + 0.43,
                     .squeeze = 0.9277 - 3.6224 / (b - 2),
                     .height = 1.1239 + 1.1328 / (b - 3.4)};
    return hat.Sample(draws, 0x1p63,
                      [=](double k) { return LogPoissonChance(k, mean); });
  }
};

struct Binomial {
  FARHAND_HOST_DEVICE int64_t operator()(Draws draws, int64_t trials,
                                         double p) const {
    if (!(trials > 0 && p >= 0 && p <= 1)) return 0;
    const int64_t rarer =
        CountRarer(draws, static_cast<double>(trials), p > 0.5 ? 1 - p : p);
    return p > 0.5 ? trials - rarer : rarer;
  }

  // For a `p` of at most 1/2.
  FARHAND_HOST_DEVICE static int64_t CountRarer(Draws draws, double n,
                                                double p) {
    const double mean = n * p;
    if (mean < kSmallMean) {
      const double odds = p / (1 - p);
      return SmallCount(draws, Exp(n * Log1p(-p)),
                        [=](double k) { return odds * (n - k + 1) / k; });
    }
    const double spread = std::sqrt(mean * (1 - p));
    const double b = 1.15 + 2.53 * spread;
    const Hat hat = {.a = -0.0873 + 0.0248 * b + 0.01 * p,
                     .b = b,
                     .centre = mean + 0.5,
                     .squeeze = 0.92 - 4.2 / b,
                     .height = (2.83 + 5.1 / b) * spread};
    // Successes and failures are two Poisson numbers whose sum is n.
    const auto log_weight = [=](double k) {
      return LogPoissonChance(k, mean) + LogPoissonChance(n - k, n - mean);
    };
    const double mode = std::floor((n + 1) * p);
    return hat.Sample(
        draws, n, [=](double k) { return log_weight(k) - log_weight(mode); });
  }
};

}  // namespace farhand::internal::random

#endif  // FARHAND_KERNELS_RANDOM_REJECTION_SAMPLERS_H_
