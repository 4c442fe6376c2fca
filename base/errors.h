// Helpers for writing errors that say what, where and how much.

#ifndef FARHAND_BASE_ERRORS_H_
#define FARHAND_BASE_ERRORS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"  // IWYU pragma: export

namespace farhand::internal {

template <typename... Parts>
[[gnu::cold]] absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// What an InvalidArgument error is about, for a language that has an exception
// for each. The values are those of the wire protocol.
enum class Mistake : uint8_t {
  kValue = 0,
  kType = 1,
  kAxis = 2,
  kOverflow = 3,
  kLinearAlgebra = 4,
  kFile = 5,
};
absl::Status Tagged(Mistake mistake, absl::Status status);
Mistake MistakeOf(const absl::Status& status);

// Marks the error of a write that left its array as it was, with the token that
// the client gave the write. Whatever inherits the error keeps the mark.
absl::Status WithWriteToken(uint64_t token, absl::Status status);
// 0 if it has none.
uint64_t WriteTokenOf(const absl::Status& status);

// Returns `status` with "context: " before its message. OK stays OK.
absl::Status WithContext(std::string_view context, const absl::Status& status);

// Makes outside text safe to show: one line of printable ASCII.
std::string Escape(std::string_view text);

// The same for a short text, which is in quotes and keeps its UTF-8 letters.
std::string Quote(std::string_view text);

// "512 B", "2.0 GiB".
std::string FormatBytes(int64_t bytes);

}  // namespace farhand::internal

#endif  // FARHAND_BASE_ERRORS_H_
