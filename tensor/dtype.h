// Element types.

#ifndef FARHAND_TENSOR_DTYPE_H_
#define FARHAND_TENSOR_DTYPE_H_

#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace farhand {

// The values are those of the wire protocol.
enum class DType : uint8_t {
  kBool = 1,
  kInt8 = 2,
  kInt16 = 3,
  kInt32 = 4,
  kInt64 = 5,
  kUInt8 = 6,
  kUInt16 = 7,
  kUInt32 = 8,
  kUInt64 = 9,
  kFloat16 = 10,
  kBFloat16 = 11,
  kFloat32 = 12,
  kFloat64 = 13,
  kComplex64 = 14,
  kComplex128 = 15,
};

// NumPy's name: "float32".
std::string_view DTypeName(DType dtype);

// The size of one element.
int ByteWidth(DType dtype);

// The bits of the 16-bit floats. To read their values, Cast() on a worker.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

namespace internal {

template <typename... Types>
struct TypeList {
  template <typename T>
  static constexpr int IndexOf() {
    static_assert((std::is_same_v<T, Types> || ...),
                  "no dtype has this element type");
    int index = 0;
    (void)((!std::is_same_v<T, Types> && ++index) && ...);
    return index;
  }
};

// In the order of DType.
using ElementTypes =
    TypeList<bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t,
             uint32_t, uint64_t, Float16, BFloat16, float, double,
             std::complex<float>, std::complex<double>>;

}  // namespace internal

// The dtype whose elements are T.
template <typename T>
inline constexpr DType kDTypeOf =
    static_cast<DType>(internal::ElementTypes::IndexOf<T>() + 1);

}  // namespace farhand

#endif  // FARHAND_TENSOR_DTYPE_H_
