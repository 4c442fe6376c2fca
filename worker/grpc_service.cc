#include "worker/grpc_service.h"

#include <concepts>
#include <functional>
#include <utility>

#include "grpcpp/server_builder.h"
#include "proto/health.grpc.pb.h"
#include "proto/worker.grpc.pb.h"
#include "worker_cache/grpc_stream.h"

namespace farhand::internal {
namespace {

// Raw, so that all methods share one stream class and its zero-copy codec.
using RawService =
    v1::Worker::WithRawMethod_Describe<v1::Worker::WithRawMethod_Run<
        v1::Worker::WithRawMethod_Push<v1::Worker::WithRawMethod_Write<
            v1::Worker::WithRawMethod_Read<v1::Worker::Service>>>>>;

// gRPC's own health service polls on threads of its own, which then take the
// sockets' events from ours and halve the speed of transfers.
namespace health = ::grpc::health::v1;
using RawHealth = health::Health::WithRawMethod_Check<health::Health::Service>;

// Fetches take no credit, so this is all that bounds their answers.
constexpr size_t kMostUnreadBytes = 128 << 20;

struct Listener {
  grpc::ServerCompletionQueue* server_queue() const {
    return static_cast<grpc::ServerCompletionQueue*>(queue->get());
  }

  RawService& service;
  RawHealth& health;
  WorkerInterface& worker;
  std::shared_ptr<const Completion> fault;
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

// A call with one request and one response.
class UnaryCall final : public PolledQueue::Activity {
 public:
  static void ListenForDescribe(const Listener& listener) {
    Listen(listener, listener.service, &RawService::RequestDescribe,
           &UnaryCall::Describe);
  }
  static void ListenForCheck(const Listener& listener) {
    Listen(listener, listener.health, &RawHealth::RequestCheck,
           &UnaryCall::Check);
  }

  UnaryCall(Listener listener, void (UnaryCall::*handle)())
      : listener_(std::move(listener)), handle_(handle) {}

  void Cancel() override {}  // As for a stream.

 private:
  template <typename Service, typename Request>
  static void Listen(const Listener& listener, Service& service,
                     Request request, void (UnaryCall::*handle)()) {
    const auto call = std::make_shared<UnaryCall>(listener, handle);
    if (!listener.queue->Register(call)) return;
    (service.*request)(&call->context_, &call->request_, &call->responder_,
                       listener.server_queue(), listener.server_queue(),
                       call->accept_tag_.Arm());
  }

  void Describe() {
    ListenForDescribe(listener_);
    listener_.worker.Describe(
        absl::InfiniteFuture(),
        [this](const absl::StatusOr<v1::DescribeResponse>& response) {
          Respond(response.value_or(v1::DescribeResponse()), response.status());
        });
  }

  void Check() {
    ListenForCheck(listener_);
    health::HealthCheckRequest request;
    absl::Status status = ParseMessage(request_, request);
    if (!request.service().empty() &&
        request.service() != v1::Worker::service_full_name())
      status.Update(absl::NotFoundError("unknown service"));
    health::HealthCheckResponse response;
    response.set_status(listener_.fault->resolved()
                            ? health::HealthCheckResponse::NOT_SERVING
                            : health::HealthCheckResponse::SERVING);
    Respond(response, status);
  }

  void Respond(const google::protobuf::MessageLite& response,
               const absl::Status& status) {
    const grpc::ByteBuffer bytes = SerializeMessage(response);
    responder_.Finish(bytes, ToGrpc(status), finish_tag_.Arm());
  }

  const Listener listener_;
  void (UnaryCall::* const handle_)();
  QueueTag accept_tag_{[this](bool ok) {
    ok ? (this->*handle_)() : listener_.queue->Unregister(this);
  }};
  QueueTag finish_tag_{
      [this](bool /*ok*/) { listener_.queue->Unregister(this); }};
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> responder_{&context_};
};

}  // namespace

struct GrpcService::Methods {
  RawService worker;
  RawHealth health;
};

GrpcService::GrpcService() : methods_(std::make_unique<Methods>()) {}

GrpcService::~GrpcService() = default;

void GrpcService::AddTo(grpc::ServerBuilder& builder) {
  builder.RegisterService(&methods_->worker).RegisterService(&methods_->health);
}

void GrpcService::Serve(
    WorkerInterface& worker, const std::shared_ptr<const Completion>& fault,
    const std::vector<std::shared_ptr<PolledQueue>>& queues) {
  for (const auto& queue : queues) {
    const Listener listener = {methods_->worker, methods_->health, worker,
                               fault, queue};
    UnaryCall::ListenForDescribe(listener);
    UnaryCall::ListenForCheck(listener);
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
