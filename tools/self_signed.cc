#include "tools/self_signed.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

namespace farhand::internal {
namespace {

template <typename T, typename Free>
std::unique_ptr<T, Free> Owned(T* object, Free free) {
  return {object, free};
}

bool WriteSelfSigned(const std::string& cert_path,
                     const std::string& key_path) {
  constexpr int kDay = 24 * 60 * 60;
  const auto key = Owned(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const auto cert = Owned(X509_new(), X509_free);
  const auto host =
      Owned(X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name,
                                "IP:127.0.0.1"),
            X509_EXTENSION_free);
  const auto cert_file = Owned(BIO_new_file(cert_path.c_str(), "w"), BIO_free);
  const auto key_file = Owned(BIO_new_file(key_path.c_str(), "w"), BIO_free);
  if (!key || !cert || !host || !cert_file || !key_file) return false;
  X509_NAME* const name = X509_get_subject_name(cert.get());
  return X509_set_version(cert.get(), X509_VERSION_3) &&
         X509_NAME_add_entry_by_txt(
             name, "CN", MBSTRING_ASC,
             reinterpret_cast<const unsigned char*>("farhand"), -1, -1, 0) &&
         X509_set_issuer_name(cert.get(), name) &&
         X509_gmtime_adj(X509_getm_notBefore(cert.get()), -kDay) &&
         X509_gmtime_adj(X509_getm_notAfter(cert.get()), kDay) &&
         X509_add_ext(cert.get(), host.get(), -1) &&
         X509_set_pubkey(cert.get(), key.get()) &&
         X509_sign(cert.get(), key.get(), EVP_sha256()) &&
         PEM_write_bio_X509(cert_file.get(), cert.get()) &&
         PEM_write_bio_PrivateKey(key_file.get(), key.get(), nullptr, nullptr,
                                  0, nullptr, nullptr);
}

}  // namespace

absl::StatusOr<std::unique_ptr<SelfSigned>> SelfSigned::Create() {
  std::error_code ignored;  // Making the folder will say what is wrong.
  std::string folder =
      std::filesystem::temp_directory_path(ignored) / "farhand-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    return absl::ErrnoToStatus(errno, "cannot make a temporary folder");
  std::unique_ptr<SelfSigned> made(new SelfSigned(folder));
  if (!WriteSelfSigned(made->cert(), made->key()))
    return absl::InternalError("cannot make a certificate in " + folder);
  return made;
}

SelfSigned::~SelfSigned() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

}  // namespace farhand::internal
