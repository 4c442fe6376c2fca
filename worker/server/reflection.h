#ifndef FARHAND_WORKER_SERVER_REFLECTION_H_
#define FARHAND_WORKER_SERVER_REFLECTION_H_

#include "proto/reflection.pb.h"
#include "worker_cache/calls/sink.h"

namespace farhand::internal {

// Serves one call of the standard gRPC reflection service, through which tools
// such as grpcurl learn the protocol. Returns the sink for the call's requests.
SinkPtr<grpc::reflection::v1::ServerReflectionRequest> ServeReflection(
    SinkPtr<grpc::reflection::v1::ServerReflectionResponse> responses);

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SERVER_REFLECTION_H_
