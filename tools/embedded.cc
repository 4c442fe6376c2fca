#include "tools/embedded.h"

#include "embedded/embedded_session.h"

namespace farhand {

absl::StatusOr<Session> ConnectEmbedded(const EmbeddedOptions& options) {
  return internal::OpenEmbeddedSession({.memory_limit = options.memory_limit});
}

}  // namespace farhand
