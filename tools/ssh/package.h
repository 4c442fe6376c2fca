// This program with all that it needs but the system's own libraries, laid out
// as in the bundle. The program knows best what it has loaded, and so this
// works however it was built or installed.

#ifndef FARHAND_TOOLS_SSH_PACKAGE_H_
#define FARHAND_TOOLS_SSH_PACKAGE_H_

#include <string>

#include "absl/status/statusor.h"

namespace farhand::internal {

// See kSshDigestCommand and kSshPackCommand.
absl::StatusOr<std::string> OwnDigest();
absl::StatusOr<std::string> OwnArchive();

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_SSH_PACKAGE_H_
