#ifndef FARHAND_WORKER_CONTEXT_SESSION_CONTEXT_H_
#define FARHAND_WORKER_CONTEXT_SESSION_CONTEXT_H_

#include <functional>
#include <memory>
#include <utility>

#include "worker/context/recording.h"
#include "worker/context/replier.h"
#include "worker/context/session_devices.h"
#include "worker/context/session_handles.h"
#include "worker/context/worker_context.h"
#include "worker/execution/executor.h"

namespace farhand::internal {

// The services of one session that every kind of task needs. State that only
// one kind of task needs does not belong here, but in the class that makes
// those tasks, such as the Inbox.
//
// Any thread may use the constants. The other members may be used only on the
// session's strand.
struct SessionContext {
  SessionContext(const WorkerContext& worker, const v1::Hello& hello,
                 std::function<void(Closure)> enter)
      : worker(worker),
        hello(hello),
        devices(worker, hello),
        enter(std::move(enter)) {}

  const WorkerContext& worker;
  const v1::Hello hello;  // The one that opened the session.
  const SessionDevices devices;
  // Runs a closure on the session's strand. A copy of this function may outlive
  // the session, and then drops the closure.
  const std::function<void(Closure)> enter;

  Replier replier;
  Executor executor;
  SessionHandles handles{executor, replier};
  // Where new tasks record their work. Null unless the client is profiling.
  std::shared_ptr<Recording> recording;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CONTEXT_SESSION_CONTEXT_H_
