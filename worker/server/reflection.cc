#include "worker/server/reflection.h"

#include <utility>

#include "google/protobuf/descriptor.h"
#include "google/protobuf/descriptor.pb.h"

namespace farhand::internal {
namespace {

using grpc::reflection::v1::ServerReflectionRequest;
using grpc::reflection::v1::ServerReflectionResponse;

ServerReflectionResponse Reflect(const ServerReflectionRequest& request) {
  ServerReflectionResponse response;
  *response.mutable_original_request() = request;
  if (request.has_list_services()) {
    for (const char* name : {"farhand.v1.Worker", "grpc.health.v1.Health",
                             "grpc.reflection.v1.ServerReflection"})
      response.mutable_list_services_response()->add_service()->set_name(name);
    return response;
  }
  // One file is a complete answer, because none of the served .proto files
  // imports another or declares an extension.
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  if (const google::protobuf::FileDescriptor* const file =
          request.has_file_by_filename()
              ? pool.FindFileByName(request.file_by_filename())
              : pool.FindFileContainingSymbol(
                    request.file_containing_symbol())) {
    google::protobuf::FileDescriptorProto description;
    file->CopyTo(&description);
    response.mutable_file_descriptor_response()->add_file_descriptor_proto(
        description.SerializeAsString());
  } else {
    response.mutable_error_response()->set_error_code(
        static_cast<int>(absl::StatusCode::kNotFound));
    response.mutable_error_response()->set_error_message("not found");
  }
  return response;
}

}  // namespace

SinkPtr<ServerReflectionRequest> ServeReflection(
    SinkPtr<ServerReflectionResponse> responses) {
  return MakeSink<ServerReflectionRequest>(
      [responses =
           std::move(responses)](const ServerReflectionRequest& request) {
        responses->Send(Reflect(request));
      },
      [](const absl::Status& /*status*/) {});
}

}  // namespace farhand::internal
