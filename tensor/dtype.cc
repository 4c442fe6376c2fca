#include "tensor/dtype.h"

#include <array>

#include "base/errors.h"
#include "tensor/dtype_kind.h"

namespace farhand {
namespace {

using internal::Kind;

struct Facts {
  std::string_view name;
  int width;
  Kind kind;
};

constexpr std::array<Facts, internal::kNumDTypes + 1> kFacts = {{
    {"invalid", 1, Kind::kBool},
    {"bool", 1, Kind::kBool},
    {"int8", 1, Kind::kSigned},
    {"int16", 2, Kind::kSigned},
    {"int32", 4, Kind::kSigned},
    {"int64", 8, Kind::kSigned},
    {"uint8", 1, Kind::kUnsigned},
    {"uint16", 2, Kind::kUnsigned},
    {"uint32", 4, Kind::kUnsigned},
    {"uint64", 8, Kind::kUnsigned},
    {"float16", 2, Kind::kFloat},
    {"bfloat16", 2, Kind::kFloat},
    {"float32", 4, Kind::kFloat},
    {"float64", 8, Kind::kFloat},
    {"complex64", 8, Kind::kComplex},
    {"complex128", 16, Kind::kComplex},
}};

const Facts& FactsOf(DType dtype) {
  const auto index = static_cast<size_t>(dtype);
  return kFacts[index < kFacts.size() ? index : 0];
}

}  // namespace

std::string_view DTypeName(DType dtype) { return FactsOf(dtype).name; }
int ByteWidth(DType dtype) { return FactsOf(dtype).width; }

namespace internal {

Kind KindOf(DType dtype) { return FactsOf(dtype).kind; }

absl::StatusOr<DType> DTypeFromNumber(uint64_t number) {
  if (number < 1 || number > kNumDTypes)
    return Invalid("unknown dtype number ", number);
  return static_cast<DType>(number);
}

}  // namespace internal
}  // namespace farhand
