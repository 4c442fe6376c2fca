#include "worker_cache/cluster/certificates.h"

#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/errors.h"
#include "worker_cache/cluster/pem.h"

namespace farhand::internal {
namespace {

// Each is an extension's NID, and its value in OpenSSL's configuration syntax.
using Extensions = std::vector<std::pair<int, std::string>>;

struct Request {
  std::string common_name;
  absl::Time valid_from;
  absl::Time valid_until;
  Extensions extensions;
};

template <typename T, typename Free>
std::unique_ptr<T, Free> Owned(T* object, Free free) {
  return {object, free};
}

absl::Status OpenSslError() {
  const std::string reason(
      absl::NullSafeStringView(ERR_reason_error_string(ERR_get_error())));
  ERR_clear_error();
  return absl::InternalError("cannot make credentials: " + reason);
}

// A day early, for hosts whose clocks are behind.
absl::Time Yesterday() { return absl::Now() - absl::Hours(24); }

Extensions HostExtensions(absl::Span<const Address> names) {
  const auto append = [](std::string* list, const Address& name) {
    absl::StrAppend(
        list,
        name.family == Address::Family::kName ? "DNS:" : "IP:", name.host);
  };
  return {{NID_basic_constraints, "critical,CA:FALSE"},
          {NID_ext_key_usage, "serverAuth,clientAuth"},
          {NID_subject_alt_name, absl::StrJoin(names, ",", append)}};
}

// Sets all but the signature. `issuer` may be `certificate` itself.
bool Fill(X509* certificate, EVP_PKEY* key, X509* issuer, Request request) {
  const auto serial = Owned(BN_new(), BN_free);
  const auto name = Owned(X509_NAME_new(), X509_NAME_free);
  if (!serial || !name || !X509_set_version(certificate, X509_VERSION_3) ||
      !BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) ||
      !BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) ||
      !X509_NAME_add_entry_by_txt(
          name.get(), "CN", MBSTRING_ASC,
          reinterpret_cast<const unsigned char*>(request.common_name.c_str()),
          -1, -1, 0) ||
      !X509_set_subject_name(certificate, name.get()) ||
      !X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) ||
      !ASN1_TIME_set(X509_getm_notBefore(certificate),
                     absl::ToTimeT(request.valid_from)) ||
      !ASN1_TIME_set(X509_getm_notAfter(certificate),
                     absl::ToTimeT(request.valid_until)) ||
      !X509_set_pubkey(certificate, key))
    return false;

  // These tell authorities of one name apart.
  request.extensions.emplace_back(NID_subject_key_identifier, "hash");
  if (issuer != certificate)
    request.extensions.emplace_back(NID_authority_key_identifier,
                                    "keyid,issuer");
  X509V3_CTX context = {};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  return std::ranges::all_of(request.extensions, [&](const auto& wanted) {
    const auto extension =
        Owned(X509V3_EXT_conf_nid(nullptr, &context, wanted.first,
                                  wanted.second.c_str()),
              X509_EXTENSION_free);
    return extension && X509_add_ext(certificate, extension.get(), -1);
  });
}

std::string TextOf(BIO* memory) {
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(memory, &text);
  return {text, size};
}

// Without an issuer, the certificate signs itself.
absl::StatusOr<Credentials> Certify(Request request, X509* issuer = nullptr,
                                    EVP_PKEY* issuer_key = nullptr) {
  const auto key = Owned(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const auto certificate = Owned(X509_new(), X509_free);
  const auto key_text = Owned(BIO_new(BIO_s_mem()), BIO_free);
  const auto certificate_text = Owned(BIO_new(BIO_s_mem()), BIO_free);
  if (issuer == nullptr) {
    issuer = certificate.get();
    issuer_key = key.get();
  }
  if (!key || !certificate || !key_text || !certificate_text ||
      !Fill(certificate.get(), key.get(), issuer, std::move(request)) ||
      !X509_sign(certificate.get(), issuer_key, EVP_sha256()) ||
      !PEM_write_bio_X509(certificate_text.get(), certificate.get()) ||
      !PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0,
                                nullptr, nullptr))
    return OpenSslError();
  return Credentials{.certificate = TextOf(certificate_text.get()),
                     .key = TextOf(key_text.get())};
}

}  // namespace

absl::StatusOr<std::string> NewToken() {
  constexpr int kBytes = 32;
  std::string bytes(kBytes, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), kBytes) != 1)
    return OpenSslError();
  return absl::BytesToHexString(bytes);
}

absl::StatusOr<Credentials> NewAuthority() {
  return Certify({"Farhand authority",
                  Yesterday(),
                  absl::Now() + absl::Hours(24 * 3653),
                  {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                   {NID_key_usage, "critical,keyCertSign"}}});
}

absl::StatusOr<Credentials> NewHostCertificate(
    const Credentials& authority, absl::Span<const Address> names) {
  const std::shared_ptr<X509> issuer = ParseCertificate(authority.certificate);
  const std::shared_ptr<EVP_PKEY> key = ParsePrivateKey(authority.key);
  if (issuer == nullptr || key == nullptr || X509_check_ca(issuer.get()) == 0)
    return Invalid("the certificate is not that of an authority");
  std::tm end = {};
  if (!ASN1_TIME_to_tm(X509_get0_notAfter(issuer.get()), &end))
    return OpenSslError();
  const absl::Time valid_until = absl::FromTM(end, absl::UTCTimeZone());
  if (valid_until < absl::Now()) return Invalid("the authority has expired");
  return Certify(
      {"Farhand worker", Yesterday(), valid_until, HostExtensions(names)},
      issuer.get(), key.get());
}

absl::StatusOr<Credentials> NewSharedCertificate(const Address& host) {
  FARHAND_ASSIGN_OR_RETURN(
      Credentials made,
      Certify({"Farhand session", absl::UnixEpoch(),
               absl::FromCivil(absl::CivilYear(9999), absl::UTCTimeZone()),
               HostExtensions({host})}));
  made.roots = made.certificate;
  return made;
}

}  // namespace farhand::internal
