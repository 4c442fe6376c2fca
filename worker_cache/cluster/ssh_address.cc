#include "worker_cache/cluster/ssh_address.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/errors.h"
#include "proto/protocol.h"
#include "worker_cache/cluster/address.h"

namespace farhand::internal {
namespace {

constexpr std::string_view kSshScheme = "ssh://";
constexpr size_t kMaxSshAddressBytes = 16 << 10;

// Whether `text` has only letters, digits and `others`, and is no option.
bool IsPlainWord(std::string_view text, std::string_view others) {
  return !text.empty() && text[0] != '-' &&
         std::ranges::all_of(text, [&](char c) {
           return absl::ascii_isalnum(c) || absl::StrContains(others, c);
         });
}

absl::Status ParseLogin(std::string_view rest, SshAddress& address) {
  if (const size_t at = rest.rfind('@'); at != std::string_view::npos) {
    address.user = rest.substr(0, at);
    rest.remove_prefix(at + 1);
    if (!IsPlainWord(address.user, "._-+@"))
      return Invalid("a user name has only letters, digits and . _ - + @");
  }
  if (absl::StrContains(rest, '/'))
    return Invalid("it takes no path; for a data folder, add ?data_dir=FOLDER");
  if (rest.starts_with('[')) {
    const std::string_view bracketed = rest.substr(0, rest.find(']') + 1);
    const absl::StatusOr<Address> ip = Address::Parse(bracketed);
    if (!ip.ok()) return Invalid("the brackets do not hold an IPv6 address");
    address.host = ip->host;
    rest.remove_prefix(bracketed.size());
  } else {
    address.host = rest.substr(0, rest.find(':'));
    rest.remove_prefix(address.host.size());
    if (!IsPlainWord(address.host, "._-+")) {
      return Invalid(
          "expected ssh://[USER@]HOST[:PORT], with a host name, an alias of "
          "ssh's configuration or an IP address");
    }
  }
  if (!rest.empty() && (!absl::ConsumePrefix(&rest, ":") ||
                        !std::ranges::all_of(rest, absl::ascii_isdigit) ||
                        !absl::SimpleAtoi(rest, &address.port) ||
                        address.port < 1 || address.port > 65535))
    return Invalid("expected a port from 1 to 65535 after the host");
  if (address.ToString().size() > kMaxNameBytes)
    return Invalid("the user and host are over ", kMaxNameBytes, " bytes long");
  return absl::OkStatus();
}

std::optional<std::string> PercentDecoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const bool escaped = absl::ConsumePrefix(&text, "%");
    std::string byte(text.substr(0, 1));
    if (escaped &&
        (text.size() < 2 || !absl::HexStringToBytes(text.substr(0, 2), &byte)))
      return std::nullopt;
    decoded += byte;
    text.remove_prefix(escaped ? 2 : 1);
  }
  return decoded;
}

absl::Status ParseFlags(std::string_view query, SshAddress& address) {
  for (const std::string_view flag :
       absl::StrSplit(query, '&', absl::SkipEmpty())) {
    const size_t equals = flag.find('=');
    const std::string_view name = flag.substr(0, equals);
    if (equals == std::string_view::npos || !IsPlainWord(name, "_"))
      return Invalid("expected a flag as NAME=VALUE, not ", Quote(name));
    if (name.starts_with("token") || name.starts_with("tls_") ||
        name == "insecure")
      return Invalid(name, " cannot be set; the session makes the credentials");
    std::optional<std::string> value = PercentDecoded(flag.substr(equals + 1));
    if (!value.has_value())
      return Invalid(name, ": a % must begin an escape; write it as %25");
    if (absl::StrContains(*value, '\0'))
      return Invalid(name, " has a NUL byte");
    if (!address.flags.emplace(name, *std::move(value)).second)
      return Invalid(name, " is given twice");
  }
  return absl::OkStatus();
}

}  // namespace

bool SshAddress::HasScheme(std::string_view text) {
  return absl::StartsWithIgnoreCase(absl::StripAsciiWhitespace(text),
                                    kSshScheme);
}

absl::StatusOr<SshAddress> SshAddress::Parse(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (!HasScheme(text) || text.size() > kMaxSshAddressBytes) {
    return Invalid("an SSH address begins with ssh://, and has at most ",
                   FormatBytes(kMaxSshAddressBytes));
  }
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(text.substr(kSshScheme.size()), absl::MaxSplits('?', 1));
  const std::string_view login = absl::StripSuffix(parts.first, "/");
  if (const size_t at = login.rfind('@');
      at != std::string_view::npos && login.find(':') < at)
    return Invalid("an SSH address cannot hold a password; ssh asks for it");

  SshAddress address;
  absl::Status status = ParseLogin(login, address);
  if (status.ok()) status = ParseFlags(parts.second, address);
  if (status.ok()) return address;
  return WithContext("bad address " + Quote(absl::StrCat(kSshScheme, login)),
                     status);
}

std::string SshAddress::ToString() const {
  return absl::StrCat(kSshScheme, user, user.empty() ? "" : "@",
                      absl::StrContains(host, ':') ? "[" + host + "]" : host,
                      port == 0 ? "" : absl::StrCat(":", port));
}

}  // namespace farhand::internal
