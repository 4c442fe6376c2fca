#ifndef FARHAND_WORKER_CACHE_CLUSTER_CREDENTIALS_H_
#define FARHAND_WORKER_CACHE_CLUSTER_CREDENTIALS_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace farhand::internal {

inline constexpr std::string_view kTokenHeader = "authorization";
inline constexpr std::string_view kTokenScheme = "Bearer ";

// The paths of the files that hold credentials. An empty path is skipped.
struct CredentialFiles {
  std::string token_file;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
};

// What a client or a worker presents to the other end of a connection, and whom
// it trusts. Each part may be empty. No error quotes a token or a key.
struct Credentials {
  // Reads the files and checks them, so that a mistake shows now and by name,
  // not later as a failed handshake.
  static absl::StatusOr<Credentials> Load(const CredentialFiles& files);

  bool uses_tls() const { return !roots.empty() || !certificate.empty(); }

  std::string token;
  // In PEM format: the certificates to trust, and this end's own certificate
  // and private key.
  std::string roots;
  std::string certificate;
  std::string key;
  // If set, the name that a server's certificate must have, in place of the
  // host that was dialled.
  std::string server_name;
};

// Returns `text` without the white space around it. Fails if the rest is empty,
// too long, or cannot go in a request header.
absl::StatusOr<std::string> CleanToken(std::string_view text);

// Whether `a` equals `b`. The time taken does not reveal where they differ.
bool SameSecret(std::string_view a, std::string_view b);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CLUSTER_CREDENTIALS_H_
