#include "embedded/embedded_session.h"

#include <utility>

#include "base/allocation.h"
#include "base/status_macros.h"
#include "client/core/session_core.h"
#include "worker/worker.h"

namespace farhand::internal {

absl::StatusOr<Session> OpenEmbeddedSession(const EmbeddedSettings& options) {
  FARHAND_ASSIGN_OR_RETURN(
      auto worker, CatchRefusal([&] {
        return NewEmbeddedWorker(
            {.devices = {.memory_limit = options.memory_limit},
             .torch = {options.torch_python, options.torch_folder}});
      }));
  return SessionCore::Connect(
      {}, {},
      {.local_worker = std::move(worker), .local_name = "/job:worker/task:0"});
}

}  // namespace farhand::internal
