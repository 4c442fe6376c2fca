#ifndef FARHAND_KERNELS_SORT_KEY_H_
#define FARHAND_KERNELS_SORT_KEY_H_

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kernels/element.h"

namespace farhand::internal {

template <typename T>
inline constexpr int kSortKeyBits = 8 * sizeof(Computed<T>);

// An integer of kSortKeyBits<T> that orders as `element` does. NaN is above all
// else, and the two zeros are equal.
template <typename T>
FARHAND_HOST_DEVICE uint64_t SortKey(const T* element, bool descending) {
  constexpr uint64_t kTop = uint64_t{1} << (kSortKeyBits<T> - 1);
  constexpr uint64_t kAll = kTop | (kTop - 1);
  const Computed<T> value = Load(element);
  uint64_t key = 0;
  if constexpr (std::integral<T>) {
    key = static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? kTop : 0);
  } else {
    using Bits = std::conditional_t<sizeof(value) == 4, uint32_t, uint64_t>;
    const uint64_t bits = value == 0 ? 0 : std::bit_cast<Bits>(value);
    key = value != value ? kAll : (bits & kTop) != 0 ? ~bits : bits | kTop;
  }
  return (descending ? ~key : key) & kAll;
}

// Where values would go in a sorted vector: before their equals, or after.
template <typename T>
struct SortedSearch {
  FARHAND_HOST_DEVICE int64_t operator()(const T& value) const {
    const uint64_t key = SortKey(&value, false);
    int64_t low = 0;
    for (int64_t high = size; low < high;) {
      const int64_t middle = low + (high - low) / 2;
      const uint64_t other = SortKey(sorted + middle * stride, false);
      if (other < key || (after_equals && other == key)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  const T* sorted;
  int64_t stride;
  int64_t size;
  bool after_equals;
};

}  // namespace farhand::internal

#endif  // FARHAND_KERNELS_SORT_KEY_H_
