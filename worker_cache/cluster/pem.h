#ifndef FARHAND_WORKER_CACHE_CLUSTER_PEM_H_
#define FARHAND_WORKER_CACHE_CLUSTER_PEM_H_

#include <openssl/err.h>
#include <openssl/pem.h>

#include <memory>
#include <string_view>

namespace farhand::internal {

// Returns the first object of type T in `pem`, or null.
template <typename T>
std::shared_ptr<T> ParsePem(std::string_view pem,
                            T* (*read)(BIO*, T**, pem_password_cb*, void*),
                            void (*free)(T*)) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  std::shared_ptr<T> parsed(read(input.get(), nullptr, no_password, nullptr),
                            free);
  ERR_clear_error();
  return parsed;
}

inline std::shared_ptr<X509> ParseCertificate(std::string_view pem) {
  return ParsePem(pem, PEM_read_bio_X509, X509_free);
}

inline std::shared_ptr<EVP_PKEY> ParsePrivateKey(std::string_view pem) {
  return ParsePem(pem, PEM_read_bio_PrivateKey, EVP_PKEY_free);
}

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CLUSTER_PEM_H_
