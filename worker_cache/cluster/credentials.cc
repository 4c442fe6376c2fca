#include "worker_cache/cluster/credentials.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/errors.h"
#include "proto/protocol.h"
#include "worker_cache/cluster/pem.h"

namespace farhand::internal {
namespace {

constexpr size_t kMaxTokenBytes = 4096;

// The file may be a pipe, as secrets often are, so its size is not known ahead.
absl::StatusOr<std::string> ReadSecretFile(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      std::fopen(path.c_str(), "rbe"), std::fclose);
  if (file == nullptr) return absl::ErrnoToStatus(errno, "cannot open it");
  std::string text(kMaxRootsBytes + 1, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0)
    return absl::ErrnoToStatus(errno, "cannot read it");
  if (text.size() > kMaxRootsBytes)
    return Invalid("it is over ", FormatBytes(kMaxRootsBytes), " long");
  return std::string(absl::StripPrefix(text, "\xEF\xBB\xBF"));  // A BOM.
}

absl::StatusOr<std::string> CheckCertificates(std::string_view pem) {
  if (ParseCertificate(pem) == nullptr)
    return Invalid("it holds no certificate in PEM format");
  return std::string(pem);
}

absl::StatusOr<std::string> CheckKey(std::string_view pem,
                                     std::string_view certificate) {
  const auto key = ParsePrivateKey(pem);
  if (key == nullptr)
    return Invalid("it holds no unencrypted private key in PEM format");
  const bool matches = X509_check_private_key(
                           ParseCertificate(certificate).get(), key.get()) == 1;
  ERR_clear_error();
  if (!matches) return Invalid("it is not the key of tls_cert");
  return std::string(pem);
}

template <typename Check>
absl::StatusOr<std::string> LoadPart(std::string_view setting,
                                     const std::string& path, Check check) {
  if (path.empty()) return "";
  absl::StatusOr<std::string> text = ReadSecretFile(path);
  if (text.ok()) text = check(*text);
  if (text.ok()) return text;
  return Invalid(setting, " ", Quote(path), ": ", text.status().message());
}

auto Digest(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest = {};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         digest.data());
  return digest;
}

}  // namespace

absl::StatusOr<Credentials> Credentials::Load(const CredentialFiles& files) {
  if (files.tls_cert.empty() != files.tls_key.empty())
    return Invalid("tls_cert and tls_key must be given together");
  Credentials loaded;
  FARHAND_ASSIGN_OR_RETURN(
      loaded.token, LoadPart("token_file", files.token_file, CleanToken));
  FARHAND_ASSIGN_OR_RETURN(loaded.roots,
                           LoadPart("tls_ca", files.tls_ca, CheckCertificates));
  FARHAND_ASSIGN_OR_RETURN(
      loaded.certificate,
      LoadPart("tls_cert", files.tls_cert, CheckCertificates));
  FARHAND_ASSIGN_OR_RETURN(
      loaded.key, LoadPart("tls_key", files.tls_key, [&](std::string_view pem) {
        return CheckKey(pem, loaded.certificate);
      }));
  return loaded;
}

absl::StatusOr<std::string> CleanToken(std::string_view text) {
  const std::string_view token = absl::StripAsciiWhitespace(text);
  if (token.empty()) return Invalid("the token is empty");
  if (token.size() > kMaxTokenBytes)
    return Invalid("the token is over ", kMaxTokenBytes, " bytes long");
  if (!std::ranges::all_of(token, absl::ascii_isprint))
    return Invalid("the token must be one line of printable ASCII");
  return std::string(token);
}

// Comparing digests hides the length too.
bool SameSecret(std::string_view a, std::string_view b) {
  return CRYPTO_memcmp(Digest(a).data(), Digest(b).data(),
                       SHA256_DIGEST_LENGTH) == 0;
}

}  // namespace farhand::internal
