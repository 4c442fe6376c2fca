// The source of the interpreter's scheduling choices.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_RANDOM_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_RANDOM_H_

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace farhand::internal::ptx {

// SplitMix64, which costs nothing to seed.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

  // The numbers below `count`, shuffled.
  std::vector<uint64_t> Order(uint64_t count) {
    std::vector<uint64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (; count > 1; --count)
      std::swap(order[count - 1], order[Next() % count]);
    return order;
  }

 private:
  uint64_t state_;
};

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_RANDOM_H_
