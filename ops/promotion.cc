#include "ops/promotion.h"

#include <algorithm>
#include <array>
#include <utility>

#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

// The width of the floats that hold `dtype`'s values.
int FloatWidthFor(DType dtype) {
  return IsInexact(dtype) ? PartWidth(dtype)
                          : std::min(2 * ByteWidth(dtype), 8);
}

DType Inexact(Kind kind, int part_width) {
  if (kind == Kind::kComplex)
    return part_width == 8 ? DType::kComplex128 : DType::kComplex64;
  if (part_width == 2) return DType::kFloat16;
  return part_width == 8 ? DType::kFloat64 : DType::kFloat32;
}

DType SignedHolding(DType unsigned_dtype) {
  switch (unsigned_dtype) {
    case DType::kUInt8:
      return DType::kInt16;
    case DType::kUInt16:
      return DType::kInt32;
    case DType::kUInt32:
      return DType::kInt64;
    default:
      return DType::kFloat64;
  }
}

DType PromoteWithNumber(DType tensor, DType number) {
  if (KindOf(number) <= KindOf(tensor) ||
      (IsInteger(number) && IsInteger(tensor)))
    return tensor;
  if (IsInteger(number)) return DType::kInt64;
  return KindOf(tensor) == Kind::kFloat
             ? Inexact(Kind::kComplex, ByteWidth(tensor))
             : number;
}

}  // namespace

DType Promote(DType a, DType b) {
  if (a == b) return a;
  if (std::pair(KindOf(a), ByteWidth(a)) > std::pair(KindOf(b), ByteWidth(b)))
    std::swap(a, b);
  // Now `b` is of the higher kind, or else at least as wide.
  if (KindOf(a) == Kind::kBool) return b;
  if (KindOf(a) == KindOf(b))
    return ByteWidth(a) == ByteWidth(b) ? DType::kFloat32 : b;
  if (KindOf(b) == Kind::kSigned)
    return ByteWidth(a) < ByteWidth(b) ? b : SignedHolding(a);
  return FloatWidthFor(a) <= PartWidth(b)
             ? b
             : Inexact(KindOf(b), FloatWidthFor(a));
}

DType CommonDType(absl::Span<const DType> tensors,
                  absl::Span<const DType> numbers) {
  // Promotion is not associative. As in NumPy, the highest kind leads.
  DType common = DType::kBool;
  for (const DType dtype : tensors)
    common = std::ranges::max(common, dtype, {}, KindOf);
  for (const DType dtype : tensors) common = Promote(common, dtype);
  for (const DType dtype : numbers) common = PromoteWithNumber(common, dtype);
  return common;
}

DType DefaultDType(const Scalar& scalar) {
  constexpr std::array kByAlternative = {DType::kBool, DType::kInt64,
                                         DType::kUInt64, DType::kFloat64,
                                         DType::kComplex128};
  return kByAlternative[scalar.value().index()];
}

DType RealDType(DType dtype) {
  return KindOf(dtype) == Kind::kComplex
             ? Inexact(Kind::kFloat, PartWidth(dtype))
             : dtype;
}

DType SmallestInexact(DType dtype) {
  return IsInexact(dtype) ? dtype : Inexact(Kind::kFloat, FloatWidthFor(dtype));
}

DType Accumulated(DType dtype) {
  if (IsInexact(dtype)) return dtype;
  return KindOf(dtype) == Kind::kUnsigned ? DType::kUInt64 : DType::kInt64;
}

DType InexactOrFloat64(DType dtype) {
  return IsInexact(dtype) ? dtype : DType::kFloat64;
}

}  // namespace farhand::internal
