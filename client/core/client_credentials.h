#ifndef FARHAND_CLIENT_CORE_CLIENT_CREDENTIALS_H_
#define FARHAND_CLIENT_CORE_CLIENT_CREDENTIALS_H_

#include "absl/status/statusor.h"
#include "client/session.h"
#include "worker_cache/cluster/credentials.h"

namespace farhand::internal {

// Loads a client's credentials. Each setting comes from `options`, or if it is
// not set there, from its environment variable, such as FARHAND_TLS_CA.
absl::StatusOr<Credentials> LoadCredentials(const ConnectOptions& options);

// A worker that expects other credentials often just hangs up. If `status`
// could be such a failure, returns it with advice on what to check. Returns any
// other status unchanged.
absl::Status WithCredentialsHint(const absl::Status& status,
                                 const Credentials& credentials);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_CLIENT_CREDENTIALS_H_
