#ifndef FARHAND_CLIENT_CORE_CLIENT_CREDENTIALS_H_
#define FARHAND_CLIENT_CORE_CLIENT_CREDENTIALS_H_

#include "absl/status/statusor.h"
#include "client/session.h"
#include "worker_cache/cluster/credentials.h"

namespace farhand::internal {

// From `options`, and where those are silent, from the environment.
absl::StatusOr<Credentials> LoadCredentials(const ConnectOptions& options);

// A worker that expects other credentials often just hangs up. This adds to
// such an error what to check.
absl::Status WithCredentialsHint(const absl::Status& status,
                                 const Credentials& credentials);

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_CLIENT_CREDENTIALS_H_
