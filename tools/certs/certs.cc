#include "tools/certs/certs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "tensor/file.h"
#include "worker_cache/cluster/certificates.h"
#include "worker_cache/cluster/ssh_address.h"

namespace farhand::internal {
namespace {

namespace fs = std::filesystem;

struct Host {
  // The name of its files, but for ".pem" or ".key". scp would take what comes
  // before a colon for a host.
  std::string stem() const {
    return absl::StrReplaceAll(names[0].host, {{":", "_"}});
  }

  std::vector<Address> names;  // Clients dial the first.
};

// The contents of files that are yet to be written, by path.
using NewFiles = std::map<fs::path, std::string>;

absl::StatusOr<std::vector<Host>> ParseHosts(
    absl::Span<const std::string> arguments) {
  std::vector<Host> hosts;
  for (const std::string& text :
       SplitAddressList(absl::StrJoin(arguments, " "))) {
    if (SshAddress::HasScheme(text))
      return Invalid("workers at ssh:// addresses need no certificates");
    Host& host = hosts.emplace_back();
    for (const std::string_view name : absl::StrSplit(text, '+')) {
      FARHAND_ASSIGN_OR_RETURN(host.names.emplace_back(), Address::Parse(name));
    }
    if (host.stem() == "ca")
      return Invalid("ca.pem is the authority's; give that host's full name");
  }
  if (hosts.empty()) return Invalid("no host was given; see --help");
  return hosts;
}

bool Exists(const fs::path& path) {
  std::error_code ignored;  // Writing the file will say what is wrong.
  return fs::exists(fs::symlink_status(path, ignored));
}

absl::StatusOr<Credentials> LoadOrMakeAuthority(const fs::path& folder,
                                                NewFiles& files) {
  const fs::path certificate = folder / "ca.pem";
  const fs::path key = folder / "ca.key";
  if (Exists(certificate) || Exists(key))
    return Credentials::Load({.tls_cert = certificate, .tls_key = key});
  FARHAND_ASSIGN_OR_RETURN(Credentials authority, NewAuthority());
  files[certificate] = authority.certificate;
  files[key] = authority.key;
  return authority;
}

absl::StatusOr<NewFiles> PlanFiles(const fs::path& folder,
                                   absl::Span<const Host> hosts) {
  NewFiles files;
  if (const fs::path token = folder / "token"; Exists(token)) {
    FARHAND_RETURN_IF_ERROR(Credentials::Load({.token_file = token}).status());
  } else {
    FARHAND_ASSIGN_OR_RETURN(files[token], NewToken());
    files[token] += '\n';
  }
  const absl::StatusOr<Credentials> authority =
      LoadOrMakeAuthority(folder, files);
  const std::string context = "the authority in " + Quote(folder.string());
  FARHAND_RETURN_IF_ERROR(WithContext(context, authority.status()));

  for (const Host& host : hosts) {
    const absl::StatusOr<Credentials> made =
        NewHostCertificate(*authority, host.names);
    FARHAND_RETURN_IF_ERROR(WithContext(context, made.status()));
    for (const auto& [suffix, text] :
         {std::pair(".pem", made->certificate), std::pair(".key", made->key)}) {
      const fs::path path = folder / (host.stem() + suffix);
      if (Exists(path)) {
        return absl::AlreadyExistsError(
            Quote(path.string()) +
            " exists, so nothing was written; remove that host's two files, or "
            "leave the host out");
      }
      // A host that is listed again, with another port, keeps its first files.
      files.emplace(path, text);
    }
  }
  return files;
}

absl::Status WritePrivately(const fs::path& folder, const NewFiles& files) {
  std::error_code error;
  const mode_t old_mask = umask(S_IRWXG | S_IRWXO);
  fs::create_directories(folder, error);
  umask(old_mask);
  if (error)
    return Invalid("cannot make ", Quote(folder.string()), ": ",
                   error.message());

  std::vector<fs::path> created;
  absl::Cleanup undo = [&] {
    for (const fs::path& path : created) unlink(path.c_str());
  };
  for (const auto& [path, text] : files) {
    const Descriptor file(open(path.c_str(),
                               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               S_IRUSR | S_IWUSR));
    if (file.valid()) {
      created.push_back(path);
      errno = ENOSPC;  // What a short write means.
    }
    if (!file.valid() ||
        write(file.get(), text.data(), text.size()) != std::ssize(text) ||
        fsync(file.get()) != 0)
      return absl::ErrnoToStatus(errno, "cannot write " + Quote(path.string()));
  }
  std::move(undo).Cancel();
  return absl::OkStatus();
}

std::string ShellWord(const std::string& text) {
  const bool plain = std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("/.,:_-", c);
  });
  return plain ? text : "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

std::string Instructions(const fs::path& folder, absl::Span<const Host> hosts) {
  std::string text;
  std::vector<std::string> addresses;
  for (const Host& host : hosts) {
    const Address& address = host.names[0];
    addresses.push_back(address.ToString());
    absl::StrAppend(
        &text, "# On ", address.host, ", with a copy of these three files:\n",
        "farhand-worker --listen=",
        ShellWord(address.IsLoopback()
                      ? address.ToString()
                      : absl::StrCat("0.0.0.0:", address.port)),
        " --token_file=", ShellWord(folder / "token"),
        " --tls_cert=", ShellWord(folder / (host.stem() + ".pem")),
        " --tls_key=", ShellWord(folder / (host.stem() + ".key")), "\n\n");
  }
  std::error_code ignored;
  const fs::path absolute = fs::absolute(folder, ignored);
  return absl::StrCat(
      text, "# For each client. ca.key is needed only to add hosts.\n",
      "export FARHAND_WORKERS=", ShellWord(absl::StrJoin(addresses, ",")),
      " FARHAND_TOKEN_FILE=", ShellWord(absolute / "token"),
      " FARHAND_TLS_CA=", ShellWord(absolute / "ca.pem"), "\n");
}

}  // namespace

absl::StatusOr<std::string> MakeCerts(const std::string& folder,
                                      absl::Span<const std::string> hosts) {
  if (folder.empty()) return Invalid("the folder's name is empty");
  FARHAND_ASSIGN_OR_RETURN(const std::vector<Host> parsed, ParseHosts(hosts));
  FARHAND_ASSIGN_OR_RETURN(const NewFiles files, PlanFiles(folder, parsed));
  FARHAND_RETURN_IF_ERROR(WritePrivately(folder, files));
  return Instructions(folder, parsed);
}

}  // namespace farhand::internal
