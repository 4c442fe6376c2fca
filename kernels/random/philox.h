// Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as
// 1, 2, 3" (2011). It maps a key and a counter to 128 random bits, so any
// thread can make any part of a stream.

#ifndef FARHAND_KERNELS_RANDOM_PHILOX_H_
#define FARHAND_KERNELS_RANDOM_PHILOX_H_

#include <cstdint>

#include "kernels/element.h"

namespace farhand::internal::random {

struct Words {
  uint32_t a, b, c, d;
};

template <int kRounds = 10>
FARHAND_HOST_DEVICE Words Philox(Words counter, uint32_t key_low,
                                 uint32_t key_high) {
  if constexpr (kRounds == 0) {
    return counter;
  } else {
    const uint64_t left = uint64_t{0xD2511F53} * counter.a;
    const uint64_t right = uint64_t{0xCD9E8D57} * counter.c;
    return Philox<kRounds - 1>(
        {static_cast<uint32_t>(right >> 32) ^ counter.b ^ key_low,
         static_cast<uint32_t>(right),
         static_cast<uint32_t>(left >> 32) ^ counter.d ^ key_high,
         static_cast<uint32_t>(left)},
        key_low + 0x9E3779B9, key_high + 0xBB67AE85);
  }
}

// The random bits of one op.
struct Seed {
  FARHAND_HOST_DEVICE Words At(uint64_t position) const {
    return Philox(
        {static_cast<uint32_t>(position), static_cast<uint32_t>(position >> 32),
         static_cast<uint32_t>(stream), static_cast<uint32_t>(stream >> 32)},
        static_cast<uint32_t>(key), static_cast<uint32_t>(key >> 32));
  }

  uint64_t key;
  uint64_t stream;  // The upper half of the counter.
};

// The bits of one element whose sampler may need many draws. The draw's number
// takes the top byte of the position, which no index of an element reaches.
class Draws {
 public:
  FARHAND_HOST_DEVICE Draws(Seed seed, int64_t element)
      : seed_(seed), position_(element) {}

  // After 256 calls, the results repeat.
  FARHAND_HOST_DEVICE Words Next() {
    const Words words = seed_.At(position_);
    position_ += uint64_t{1} << 56;
    return words;
  }

 private:
  Seed seed_;
  uint64_t position_;
};

}  // namespace farhand::internal::random

#endif  // FARHAND_KERNELS_RANDOM_PHILOX_H_
