#ifndef FARHAND_BASE_VERSION_H_
#define FARHAND_BASE_VERSION_H_

#include <string_view>

namespace farhand::internal {

inline constexpr std::string_view kRelease = "0.1.0";

}  // namespace farhand::internal

#endif  // FARHAND_BASE_VERSION_H_
