// Facts about dtypes that the rules and the file formats need.

#ifndef FARHAND_TENSOR_DTYPE_KIND_H_
#define FARHAND_TENSOR_DTYPE_KIND_H_

#include <array>
#include <cstdint>

#include "absl/status/statusor.h"
#include "tensor/dtype.h"

namespace farhand::internal {

inline constexpr int kNumDTypes = 15;

inline constexpr std::array<DType, kNumDTypes> kAllDTypes =
    []<typename... Types>(TypeList<Types...>) {
      return std::array{kDTypeOf<Types>...};
    }(ElementTypes());

enum class Kind : uint8_t { kBool, kUnsigned, kSigned, kFloat, kComplex };

Kind KindOf(DType dtype);

inline bool IsInteger(DType dtype) {
  return KindOf(dtype) == Kind::kSigned || KindOf(dtype) == Kind::kUnsigned;
}
inline bool IsInexact(DType dtype) { return KindOf(dtype) >= Kind::kFloat; }

// The size of an element, or of one half of a complex one.
inline int PartWidth(DType dtype) {
  return ByteWidth(dtype) / (KindOf(dtype) == Kind::kComplex ? 2 : 1);
}

// Checks a number that came from outside.
absl::StatusOr<DType> DTypeFromNumber(uint64_t number);

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_DTYPE_KIND_H_
