#ifndef FARHAND_WORKER_CACHE_CLUSTER_CREDENTIALS_H_
#define FARHAND_WORKER_CACHE_CLUSTER_CREDENTIALS_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace farhand::internal {

inline constexpr std::string_view kTokenHeader = "authorization";
inline constexpr std::string_view kTokenScheme = "Bearer ";

// Paths. An empty one is not used.
struct CredentialFiles {
  std::string token_file;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
};

// What one end presents and trusts. Each part may be empty. No error quotes a
// token or a key.
struct Credentials {
  // Reads the files and checks them, so that a mistake shows now and by name,
  // not later as a failed handshake.
  static absl::StatusOr<Credentials> Load(const CredentialFiles& files);

  bool uses_tls() const { return !roots.empty() || !certificate.empty(); }

  std::string token;
  // In PEM.
  std::string roots;
  std::string certificate;
  std::string key;
};

// `text` without the white space around it, if a header can carry that.
absl::StatusOr<std::string> CleanToken(std::string_view text);

// Takes the same time wherever the two differ.
bool SameSecret(std::string_view a, std::string_view b);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CLUSTER_CREDENTIALS_H_
