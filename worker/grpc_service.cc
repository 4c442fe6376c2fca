#include "worker/grpc_service.h"

#include <concepts>
#include <functional>
#include <utility>

#include "grpcpp/server_builder.h"
#include "proto/worker.grpc.pb.h"
#include "worker_cache/grpc_stream.h"

namespace farhand::internal {
namespace {

// Raw, so that all methods share one stream class and its zero-copy codec.
using RawService =
    v1::Worker::WithRawMethod_Describe<v1::Worker::WithRawMethod_Run<
        v1::Worker::WithRawMethod_Push<v1::Worker::WithRawMethod_Write<
            v1::Worker::WithRawMethod_Read<v1::Worker::Service>>>>>;

// Fetches take no credit, so this is all that bounds their answers.
constexpr size_t kMostUnreadBytes = 128 << 20;

struct Listener {
  grpc::ServerCompletionQueue* server_queue() const {
    return static_cast<grpc::ServerCompletionQueue*>(queue->get());
  }

  RawService& service;
  WorkerInterface& worker;
  std::shared_ptr<PolledQueue> queue;
};

grpc::Status ToGrpc(const absl::Status& status) {
  return grpc::Status(static_cast<grpc::StatusCode>(status.code()),
                      std::string(status.message()));
}

// The worker's end of a stream.
class ServerStream final : public GrpcStream,
                           public std::enable_shared_from_this<ServerStream> {
 public:
  // Keeps one request for the method outstanding.
  template <auto kRequest, typename Request, typename Response>
  static void Listen(const Listener& listener,
                     SinkPtr<Request> (WorkerInterface::*open)(
                         SinkPtr<Response>, absl::Time)) {
    const auto stream = std::make_shared<ServerStream>(listener.queue);
    if (!listener.queue->Register(stream)) return;
    if constexpr (!std::same_as<Response, v1::ReadResponse>)
      stream->LimitBacklog(kMostUnreadBytes);
    stream->on_accepted_ = [listener, open](ServerStream& accepted) {
      Listen<kRequest>(listener, open);
      accepted.DeliverTo(
          (listener.worker.*open)(SinkFor<Response>(accepted.weak_from_this()),
                                  absl::InfiniteFuture()));
    };
    (listener.service.*kRequest)(
        &stream->context_, &stream->stream_, listener.server_queue(),
        listener.server_queue(), stream->accept_tag_.Arm());
  }

  explicit ServerStream(std::shared_ptr<PolledQueue> queue)
      : GrpcStream(std::move(queue)) {}

  // The server shuts down before its queues, and that cancels its calls.
  void Cancel() override {}

 private:
  void OnAccepted(bool ok) {
    if (!ok) return queue().Unregister(this);
    on_accepted_(*this);
    Open(true);
  }

  void Close(absl::Status status) override { End(std::move(status)); }
  void StartRead(grpc::ByteBuffer* bytes, void* tag) override {
    stream_.Read(bytes, tag);
  }
  void StartWrite(const grpc::ByteBuffer& bytes, void* tag) override {
    stream_.Write(bytes, tag);
  }
  void StartFinish(const absl::Status& status, void* tag) override {
    stream_.Finish(ToGrpc(status), tag);
  }
  absl::Status FinalStatus() override {
    return absl::CancelledError("the stream has ended");
  }

  std::function<void(ServerStream&)> on_accepted_;
  QueueTag accept_tag_{[this](bool ok) { OnAccepted(ok); }};
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{
      &context_};
};

class DescribeCall final : public PolledQueue::Activity {
 public:
  static void Listen(const Listener& listener) {
    const auto call = std::make_shared<DescribeCall>(listener);
    if (!listener.queue->Register(call)) return;
    listener.service.RequestDescribe(&call->context_, &call->request_,
                                     &call->responder_, listener.server_queue(),
                                     listener.server_queue(),
                                     call->accept_tag_.Arm());
  }

  explicit DescribeCall(Listener listener) : listener_(std::move(listener)) {}

  void Cancel() override {}  // As for a stream.

 private:
  void OnAccepted(bool ok) {
    if (!ok) return listener_.queue->Unregister(this);
    Listen(listener_);
    listener_.worker.Describe(
        absl::InfiniteFuture(),
        [this](const absl::StatusOr<v1::DescribeResponse>& response) {
          responder_.Finish(
              response.ok() ? SerializeMessage(*response) : grpc::ByteBuffer(),
              ToGrpc(response.status()), finish_tag_.Arm());
        });
  }

  const Listener listener_;
  QueueTag accept_tag_{[this](bool ok) { OnAccepted(ok); }};
  QueueTag finish_tag_{
      [this](bool /*ok*/) { listener_.queue->Unregister(this); }};
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> responder_{&context_};
};

}  // namespace

class GrpcService::Methods : public RawService {};

GrpcService::GrpcService() : methods_(std::make_unique<Methods>()) {}

GrpcService::~GrpcService() = default;

void GrpcService::AddTo(grpc::ServerBuilder& builder) {
  builder.RegisterService(methods_.get());
}

void GrpcService::Serve(
    WorkerInterface& worker,
    const std::vector<std::shared_ptr<PolledQueue>>& queues) {
  for (const auto& queue : queues) {
    const Listener listener = {*methods_, worker, queue};
    DescribeCall::Listen(listener);
    ServerStream::Listen<&RawService::RequestRun>(listener,
                                                  &WorkerInterface::Run);
    ServerStream::Listen<&RawService::RequestPush>(listener,
                                                   &WorkerInterface::Push);
    ServerStream::Listen<&RawService::RequestWrite>(listener,
                                                    &WorkerInterface::Write);
    ServerStream::Listen<&RawService::RequestRead>(listener,
                                                   &WorkerInterface::Read);
  }
}

}  // namespace farhand::internal
