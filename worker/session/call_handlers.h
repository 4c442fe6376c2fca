// The worker's end of each streaming call: one small handler apiece. Each takes
// the sink for the call's responses and returns the sink for its requests.

#ifndef FARHAND_WORKER_SESSION_CALL_HANDLERS_H_
#define FARHAND_WORKER_SESSION_CALL_HANDLERS_H_

#include <memory>

#include "proto/worker.pb.h"
#include "worker/session/session_registry.h"
#include "worker_cache/calls/sink.h"

namespace farhand::internal {

SinkPtr<v1::RunRequest> ServeRun(std::shared_ptr<SessionRegistry> sessions,
                                 SinkPtr<v1::RunResponse> responses);
SinkPtr<v1::PushRequest> ServePush(std::shared_ptr<SessionRegistry> sessions,
                                   SinkPtr<v1::PushResponse> responses);
SinkPtr<v1::WriteRequest> ServeWrite(std::shared_ptr<SessionRegistry> sessions,
                                     SinkPtr<v1::WriteResponse> responses);
SinkPtr<v1::ReadRequest> ServeRead(std::shared_ptr<SessionRegistry> sessions,
                                   SinkPtr<v1::ReadResponse> responses);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SESSION_CALL_HANDLERS_H_
