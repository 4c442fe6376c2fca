#include "worker_cache/cluster/address.h"

#include <arpa/inet.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/errors.h"

namespace farhand::internal {
namespace {

bool IsIpLiteral(int family, const std::string& host) {
  in6_addr parsed = {};
  return host.find('\0') == std::string::npos &&
         inet_pton(family, host.c_str(), &parsed) == 1;
}

bool IsHostName(std::string_view host) {
  const bool looks_numeric =
      host.find_first_not_of("0123456789.") == std::string_view::npos;
  return !looks_numeric && host.size() <= 253 && absl::ascii_isalnum(host[0]) &&
         std::ranges::all_of(host, [](char c) {
           return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
         });
}

absl::StatusOr<Address> ParseParts(std::string_view rest, int lowest_port) {
  rest = absl::StripPrefix(rest, "grpc://");
  Address address;
  if (absl::ConsumePrefix(&rest, "[")) {
    address.family = Address::Family::kIPv6;
    address.host = rest.substr(0, rest.find(']'));
    rest.remove_prefix(address.host.size());
    if (!absl::ConsumePrefix(&rest, "]") ||
        !IsIpLiteral(AF_INET6, address.host)) {
      return Invalid("the brackets do not hold an IPv6 address");
    }
  } else {
    if (IsIpLiteral(AF_INET6, std::string(rest)))
      return Invalid("an IPv6 address needs brackets, as in [::1]:7070");
    address.host = rest.substr(0, rest.find(':'));
    rest.remove_prefix(address.host.size());
    if (IsIpLiteral(AF_INET, address.host)) {
      address.family = Address::Family::kIPv4;
    } else if (!IsHostName(address.host)) {
      return Invalid("expected HOST:PORT, with a host name or an IP address");
    }
  }
  if (!rest.empty() && (!absl::ConsumePrefix(&rest, ":") ||
                        !std::ranges::all_of(rest, absl::ascii_isdigit) ||
                        !absl::SimpleAtoi(rest, &address.port) ||
                        address.port < lowest_port || address.port > 65535)) {
    return Invalid("expected HOST:PORT, with a port from ", lowest_port,
                   " to 65535");
  }
  return address;
}

absl::StatusOr<Address> ParseAddress(std::string_view text, int lowest_port) {
  absl::StatusOr<Address> address = ParseParts(
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(text)), lowest_port);
  if (address.ok()) return address;
  return WithContext("bad address " + Quote(text), address.status());
}

}  // namespace

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  return ParseAddress(text, 1);
}

absl::StatusOr<Address> Address::ParseForListening(std::string_view text) {
  return ParseAddress(text, 0);
}

bool Address::IsLoopback() const {
  return family == Family::kIPv4 ? host.starts_with("127.")
                                 : host == "::1" || host == "localhost";
}

std::string Address::ToString() const {
  return family == Family::kIPv6 ? absl::StrCat("[", host, "]:", port)
                                 : absl::StrCat(host, ":", port);
}

std::vector<std::string> SplitAddressList(std::string_view list) {
  return absl::StrSplit(list, absl::ByAnyChar(", \t\r\n"), absl::SkipEmpty());
}

}  // namespace farhand::internal
