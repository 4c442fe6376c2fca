// Makes new credentials. Every key is an elliptic-curve one, on P-256.

#ifndef FARHAND_WORKER_CACHE_CLUSTER_CERTIFICATES_H_
#define FARHAND_WORKER_CACHE_CLUSTER_CERTIFICATES_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "worker_cache/cluster/address.h"
#include "worker_cache/cluster/credentials.h"

namespace farhand::internal {

// 256 random bits, in hexadecimal.
absl::StatusOr<std::string> NewToken();

// The certificate and key of an authority. They last ten years.
absl::StatusOr<Credentials> NewAuthority();

// A certificate and key for the host that has all these names, as a server or a
// client. They last as long as the authority.
absl::StatusOr<Credentials> NewHostCertificate(const Credentials& authority,
                                               absl::Span<const Address> names);

// A certificate and key for `host`, with that certificate as the only root. So
// those who share them trust each other, and nobody else. They are valid
// whatever a clock says, and meant to be thrown away after one use.
absl::StatusOr<Credentials> NewSharedCertificate(const Address& host);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CLUSTER_CERTIFICATES_H_
