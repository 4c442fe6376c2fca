#include <iostream>

#include "base/errors.h"
#include "grpcpp/generic/async_generic_service.h"
#include "grpcpp/generic/generic_stub.h"
#include "grpcpp/grpcpp.h"
#include "tools/bench/floors.h"
#include "worker_cache/grpc/grpc_settings.h"

namespace farhand::internal {
namespace {

// Waits for `count` operations, and says whether all succeeded.
bool Await(grpc::CompletionQueue& queue, int count = 1) {
  bool all_ok = true;
  for (int i = 0; i < count; ++i) {
    void* tag = nullptr;
    bool ok = false;
    all_ok &= queue.Next(&tag, &ok) && ok;
  }
  return all_ok;
}

class EchoClient final : public Floor {
 public:
  explicit EchoClient(const Address& address)
      : stream_(grpc::GenericStub(NewChannel(address))
                    .PrepareCall(&context_, "/floor/Echo", &queue_)) {
    stream_->StartCall(this);
    Await(queue_);
  }

  ~EchoClient() override {
    context_.TryCancel();
    grpc::Status ignored;
    stream_->Finish(&ignored, this);
    Await(queue_);
  }

  absl::Status RunOnce() override {
    grpc::ByteBuffer reply;
    stream_->Read(&reply, this);
    stream_->Write(grpc::ByteBuffer(&message_, 1), this);
    return Await(queue_, 2)
               ? absl::OkStatus()
               : absl::UnavailableError("the echo server has gone");
  }

 private:
  const grpc::Slice message_{std::string(64, 'x')};
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  const std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
};

}  // namespace

absl::Status ServeEcho() {
  grpc::ServerBuilder builder;
  ConfigureServer(builder);
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(),
                           &port);
  grpc::AsyncGenericService service;
  builder.RegisterAsyncGenericService(&service);
  const std::unique_ptr<grpc::ServerCompletionQueue> queue =
      builder.AddCompletionQueue();
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return absl::UnavailableError("cannot listen");
  std::cout << "listening on 127.0.0.1:" << port << '\n' << std::flush;

  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream(&context);
  service.RequestCall(&context, &stream, queue.get(), queue.get(), &stream);
  for (grpc::ByteBuffer message; Await(*queue);) {
    stream.Read(&message, &stream);
    if (!Await(*queue)) break;
    stream.Write(message, &stream);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Floor>> ConnectEcho(const std::string& address) {
  FARHAND_ASSIGN_OR_RETURN(const Address parsed, Address::Parse(address));
  return std::make_unique<EchoClient>(parsed);
}

}  // namespace farhand::internal
