#include "tools/embedded.h"

#include "base/allocation.h"
#include "base/status_macros.h"
#include "client/session_core.h"
#include "worker/worker.h"

namespace farhand {

absl::StatusOr<Session> ConnectEmbedded(const EmbeddedOptions& options) {
  FARHAND_ASSIGN_OR_RETURN(
      auto worker, internal::CatchRefusal([&] {
        return internal::NewEmbeddedWorker(
            {.devices = {.memory_limit = options.memory_limit}});
      }));
  return internal::SessionCore::Connect(
      {}, {},
      {.local_worker = std::move(worker), .local_name = "/job:worker/task:0"});
}

}  // namespace farhand
