// PTX's fundamental types and state spaces.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_TYPE_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_TYPE_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace farhand::internal::ptx {

struct Type {
  enum Kind : uint8_t {
    kPredicate,
    kBits,
    kUnsigned,
    kSigned,
    kFloat,
    kBFloat
  };

  // From a name such as "u32", without its dot.
  static std::optional<Type> Named(std::string_view name);

  int bytes() const { return bits / 8; }
  bool is_float() const { return kind == kFloat || kind == kBFloat; }
  bool is_integer() const { return kind != kPredicate && !is_float(); }
  bool operator==(const Type&) const = default;

  Kind kind = kBits;
  uint8_t bits = 0;
};

inline constexpr Type kPredicate = {Type::kPredicate, 1};
inline constexpr Type kB32 = {Type::kBits, 32};
inline constexpr Type kF16 = {Type::kFloat, 16};
inline constexpr Type kBF16 = {Type::kBFloat, 16};
inline constexpr Type kF32 = {Type::kFloat, 32};
inline constexpr Type kF64 = {Type::kFloat, 64};

// Where a variable lives, or where an instruction expects its address to point.
enum class Space : uint8_t {
  kGeneric,
  kRegister,
  kGlobal,
  kConstant,
  kShared,
  kLocal,
  kParameter,
};
std::optional<Space> SpaceNamed(std::string_view name);

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_TYPE_H_
