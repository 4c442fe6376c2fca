#include "worker_cache/ssh/handshake.h"

#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "worker_cache/cluster/certificates.h"

namespace farhand::internal {

std::string SshSettings::ToLine() const {
  std::string line = absl::StrCat(absl::Base64Escape(credentials.certificate),
                                  " ", absl::Base64Escape(credentials.key));
  for (const auto& [name, value] : flags)
    absl::StrAppend(&line, " ",
                    absl::Base64Escape(absl::StrCat(name, "=", value)));
  return line;
}

absl::StatusOr<SshSettings> SshSettings::FromLine(std::string_view line) {
  std::vector<std::string> words;
  for (const std::string_view word :
       absl::StrSplit(line, ' ', absl::SkipWhitespace())) {
    if (!absl::Base64Unescape(word, &words.emplace_back()))
      return Invalid("the client's settings are garbled");
  }
  if (words.size() < 2) return Invalid("the client sent no credentials");
  SshSettings settings = {{.roots = words[0],
                           .certificate = words[0],
                           .key = words[1],
                           .server_name = std::string(kSshServerName)}};
  for (size_t i = 2; i < words.size(); ++i) {
    std::pair<std::string, std::string> flag =
        absl::StrSplit(words[i], absl::MaxSplits('=', 1));
    settings.flags.insert(std::move(flag));
  }
  return settings;
}

absl::StatusOr<Credentials> NewSshCredentials() {
  FARHAND_ASSIGN_OR_RETURN(
      Credentials credentials,
      NewSharedCertificate({.host = std::string(kSshServerName)}));
  credentials.server_name = kSshServerName;
  return credentials;
}

}  // namespace farhand::internal
