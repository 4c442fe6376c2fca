// A worker inside the client's process. Public API, in a library of its own so
// that other clients need not link the kernels.

#ifndef FARHAND_TOOLS_EMBEDDED_H_
#define FARHAND_TOOLS_EMBEDDED_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "client/session.h"

namespace farhand {

struct EmbeddedOptions {
  // In bytes, for each device. Default: 80% of its memory.
  std::optional<int64_t> memory_limit;
};

// A session with one worker, /job:worker/task:0, that lives as long as it does.
// It opens no port. A large upload or fetch on its CPU copies nothing: the
// tensor and the HostTensor share their memory.
absl::StatusOr<Session> ConnectEmbedded(const EmbeddedOptions& options = {});

}  // namespace farhand

#endif  // FARHAND_TOOLS_EMBEDDED_H_
