#include "tests/support/cuda/ptx/type.h"

#include <utility>

namespace farhand::internal::ptx {

std::optional<Type> Type::Named(std::string_view name) {
  static constexpr std::pair<std::string_view, Type> kTypes[] = {
      {"pred", ptx::kPredicate},
      {"b8", {kBits, 8}},
      {"b16", {kBits, 16}},
      {"b32", kB32},
      {"b64", {kBits, 64}},
      {"b128", {kBits, 128}},
      {"u8", {kUnsigned, 8}},
      {"u16", {kUnsigned, 16}},
      {"u32", {kUnsigned, 32}},
      {"u64", {kUnsigned, 64}},
      {"s8", {kSigned, 8}},
      {"s16", {kSigned, 16}},
      {"s32", {kSigned, 32}},
      {"s64", {kSigned, 64}},
      {"f16", kF16},
      {"bf16", kBF16},
      {"f32", kF32},
      {"f64", kF64}};
  for (const auto& [known, type] : kTypes) {
    if (known == name) return type;
  }
  return std::nullopt;
}

std::optional<Space> SpaceNamed(std::string_view name) {
  static constexpr std::pair<std::string_view, Space> kSpaces[] = {
      {"reg", Space::kRegister},   {"global", Space::kGlobal},
      {"const", Space::kConstant}, {"shared", Space::kShared},
      {"local", Space::kLocal},    {"param", Space::kParameter}};
  for (const auto& [known, space] : kSpaces) {
    if (known == name) return space;
  }
  return std::nullopt;
}

}  // namespace farhand::internal::ptx
