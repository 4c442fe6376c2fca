#ifndef FARHAND_EMBEDDED_EMBEDDED_SESSION_H_
#define FARHAND_EMBEDDED_EMBEDDED_SESSION_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/session.h"

namespace farhand::internal {

struct EmbeddedSettings {
  std::optional<int64_t> memory_limit;
  // See TorchOptions.
  std::string torch_python;
  std::string torch_folder;
};

// Starts a worker inside this process, and opens a session that reaches it
// without a network. Programs use ConnectEmbedded() of tools/embedded.h, which
// has the contract.
absl::StatusOr<Session> OpenEmbeddedSession(
    const EmbeddedSettings& options = {});

}  // namespace farhand::internal

#endif  // FARHAND_EMBEDDED_EMBEDDED_SESSION_H_
