// Samplers without parameters. Each turns 128 random bits into two doubles or
// four floats, with no branch, so that a loop over it vectorizes.

#ifndef FARHAND_KERNELS_RANDOM_STANDARD_SAMPLERS_H_
#define FARHAND_KERNELS_RANDOM_STANDARD_SAMPLERS_H_

#include <cmath>
#include <cstdint>
#include <numbers>

#include "kernels/element.h"
#include "kernels/random/exact_math.h"
#include "kernels/random/philox.h"

namespace farhand::internal::random {

// What one position of a stream gives.
template <typename T>
struct alignas(16) Samples {
  static constexpr int64_t kCount = 16 / sizeof(T);
  T of[kCount];
};

// The top kBits of `word`, as a fraction from 0 up to 1.
template <typename T, int kBits>
FARHAND_HOST_DEVICE T Fraction(uint32_t word) {
  return static_cast<T>(static_cast<int32_t>(word >> (32 - kBits))) *
         (T{1} / (uint64_t{1} << kBits));
}

// In [0, 1). These leave the lowest five bits of each word unused.
FARHAND_HOST_DEVICE inline float Unit(uint32_t word) {
  return Fraction<float, 24>(word);
}
FARHAND_HOST_DEVICE inline double Unit(uint32_t high, uint32_t low) {
  return Fraction<double, 27>(high) + Fraction<double, 26>(low) * 0x1p-27;
}

// Exponential numbers. The float takes 31 bits, to reach further into the tail.
FARHAND_HOST_DEVICE inline float Decay(uint32_t word) {
  return 0 - Log(Fraction<float, 31>(word) + 0x1p-32F);
}
FARHAND_HOST_DEVICE inline double Decay(uint32_t high, uint32_t low) {
  return 0 - Log(1 - Unit(high, low));
}

// Two normal numbers, by the method of Box and Muller. `unit` picks an angle in
// one quarter of the circle, and the lowest two bits of `quarter` pick which.
template <typename T>
FARHAND_HOST_DEVICE void NormalPair(T decay, T unit, uint32_t quarter,
                                    T* pair) {
  const T sign = static_cast<T>(static_cast<int32_t>(quarter & 2) - 1);
  const T radius = std::sqrt(2 * decay) * sign;
  const T angle = (unit - T{0.5}) * (std::numbers::pi_v<T> / 2);
  const T sine = Sine(angle);
  const T cosine = Cosine(angle);
  const T swap = static_cast<T>(static_cast<int32_t>(quarter & 1));
  pair[0] = radius * (swap * sine + (1 - swap) * cosine);
  pair[1] = radius * (swap * cosine + (1 - swap) * sine);
}

template <typename T>
struct Uniform {
  using Element = T;

  FARHAND_HOST_DEVICE static Samples<T> From(Words w) {
    if constexpr (sizeof(T) == 4) {
      return {{Unit(w.a), Unit(w.b), Unit(w.c), Unit(w.d)}};
    } else {
      return {{Unit(w.a, w.b), Unit(w.c, w.d)}};
    }
  }
};

template <typename T>
struct Exponential {
  using Element = T;

  FARHAND_HOST_DEVICE static Samples<T> From(Words w) {
    if constexpr (sizeof(T) == 4) {
      return {{Decay(w.a), Decay(w.b), Decay(w.c), Decay(w.d)}};
    } else {
      return {{Decay(w.a, w.b), Decay(w.c, w.d)}};
    }
  }
};

template <typename T>
struct Normal {
  using Element = T;

  FARHAND_HOST_DEVICE static Samples<T> From(Words w) {
    Samples<T> samples;
    if constexpr (sizeof(T) == 4) {
      NormalPair(Decay(w.a), Unit(w.b), w.b, samples.of);
      NormalPair(Decay(w.c), Unit(w.d), w.d, samples.of + 2);
    } else {
      NormalPair(Decay(w.a, w.b), Unit(w.c, w.d), w.d, samples.of);
    }
    return samples;
  }
};

}  // namespace farhand::internal::random

#endif  // FARHAND_KERNELS_RANDOM_STANDARD_SAMPLERS_H_
