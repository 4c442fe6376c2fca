// What a client and farhand-worker say to each other when the client starts the
// worker over SSH. A released client may find any later worker on a host's
// PATH, so none of this may change.

#ifndef FARHAND_WORKER_CACHE_SSH_HANDSHAKE_H_
#define FARHAND_WORKER_CACHE_SSH_HANDSHAKE_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "worker_cache/cluster/credentials.h"

namespace farhand::internal {

// ---- The internal commands of farhand-worker ----

// Takes a protocol version, and prints kSshCompatible if it speaks that.
inline constexpr std::string_view kSshCheckCommand = "internal-ssh-check";
inline constexpr std::string_view kSshCompatible = "compatible";
// Reads a line of SshSettings, starts, says "ready LEASE", and then is the
// worker's end of a tunnel.
inline constexpr std::string_view kSshServeCommand = "internal-ssh-serve";
// Prints a .tar.gz of the program, as bin/farhand-worker, and all it needs.
inline constexpr std::string_view kSshPackCommand = "internal-ssh-pack";
// Prints the SHA-256 of what it would pack.
inline constexpr std::string_view kSshDigestCommand = "internal-ssh-digest";

// Begins each line that a host says to the client. Other lines are skipped,
// since login scripts may print anything.
inline constexpr std::string_view kSshPrefix = "farhand-ssh: ";

// The name in a session's certificate. All its ends share that certificate, so
// it does not matter at which address they reach each other.
inline constexpr std::string_view kSshServerName = "session.farhand.invalid";

// All that a worker is told. It travels on standard input, where no shell
// interprets it and no other user sees it.
struct SshSettings {
  // A line of words in Base64: the certificate, its key, and each NAME=VALUE.
  std::string ToLine() const;
  static absl::StatusOr<SshSettings> FromLine(std::string_view line);

  Credentials credentials;  // From NewSshCredentials().
  std::map<std::string, std::string> flags;
};

absl::StatusOr<Credentials> NewSshCredentials();

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_SSH_HANDSHAKE_H_
