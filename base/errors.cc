#include "base/errors.h"

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"

namespace farhand::internal {

constexpr std::string_view kMistakeUrl = "farhand/mistake";
constexpr std::string_view kWriteTokenUrl = "farhand/write";

absl::Status Tagged(Mistake mistake, absl::Status status) {
  if (mistake != Mistake::kValue) {
    status.SetPayload(kMistakeUrl,
                      absl::Cord(std::string(1, static_cast<char>(mistake))));
  }
  return status;
}

Mistake MistakeOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kMistakeUrl);
  return payload ? static_cast<Mistake>((*payload)[0]) : Mistake::kValue;
}

absl::Status WithWriteToken(uint64_t token, absl::Status status) {
  if (token != 0)
    status.SetPayload(kWriteTokenUrl, absl::Cord(absl::StrCat(token)));
  return status;
}

uint64_t WriteTokenOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kWriteTokenUrl);
  uint64_t token = 0;
  return payload && absl::SimpleAtoi(std::string(*payload), &token) ? token : 0;
}

absl::Status WithContext(std::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  absl::Status longer(status.code(),
                      absl::StrCat(context, ": ", status.message()));
  status.ForEachPayload([&](std::string_view url, const absl::Cord& payload) {
    longer.SetPayload(url, payload);
  });
  return longer;
}

std::string Escape(std::string_view text) {
  std::string escaped;
  for (const unsigned char c : text) {
    absl::ascii_isprint(c)
        ? escaped.push_back(static_cast<char>(c))
        : (void)absl::StrAppendFormat(&escaped, "\\x%02x", c);
  }
  return escaped;
}

std::string Quote(std::string_view text) {
  constexpr size_t kMaxShown = 256;
  return absl::StrCat("\"", absl::Utf8SafeCHexEscape(text.substr(0, kMaxShown)),
                      text.size() > kMaxShown ? "\"..." : "\"");
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  while (amount >= 1024) {
    amount /= 1024;
    ++unit;
  }
  return absl::StrFormat("%.1f %s", amount, kUnits[unit]);
}

}  // namespace farhand::internal
