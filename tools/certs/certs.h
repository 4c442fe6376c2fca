// farhand certs.

#ifndef FARHAND_TOOLS_CERTS_CERTS_H_
#define FARHAND_TOOLS_CERTS_CERTS_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace farhand::internal {

// Makes a key and a certificate in `folder` for each host, and a token and an
// authority unless the folder has them. A host is NAME[:PORT], and may have
// more names, each after a "+". It changes no file that exists, and on failure
// leaves no new one. Returns the shell commands that use the files.
absl::StatusOr<std::string> MakeCerts(const std::string& folder,
                                      absl::Span<const std::string> hosts);

}  // namespace farhand::internal

#endif  // FARHAND_TOOLS_CERTS_CERTS_H_
