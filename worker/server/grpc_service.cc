#include "worker/server/grpc_service.h"

#include <utility>

#include "absl/strings/strip.h"
#include "base/errors.h"
#include "base/version.h"
#include "grpcpp/generic/async_generic_service.h"
#include "grpcpp/server_builder.h"
#include "worker/context/replier.h"
#include "worker/server/reflection.h"
#include "worker_cache/grpc/grpc_stream.h"

namespace farhand::internal {
namespace {

// What the calls that are accepted on one queue share.
struct Listener {
  grpc::AsyncGenericService& service;
  GrpcService::Handlers handlers;
  std::shared_ptr<PolledQueue> queue;
};

SinkPtr<v1::DescribeRequest> ServeDescribe(
    WorkerInterface& worker, SinkPtr<v1::DescribeResponse> responses) {
  worker.Describe(absl::InfiniteFuture(),
                  [responses = std::move(responses)](
                      absl::StatusOr<v1::DescribeResponse> description) {
                    if (description.ok()) responses->Send(*description);
                    responses->Close(description.status());
                  });
  return IgnoringSink<v1::DescribeRequest>();
}

// The server's end of a call. On the wire, a call of any kind is a stream.
class ServerStream final : public GrpcStream,
                           public std::enable_shared_from_this<ServerStream> {
 public:
  // Asks gRPC for one incoming call. When that call comes, OnAccepted() asks
  // for the next.
  static void Listen(const std::shared_ptr<const Listener>& listener) {
    const auto stream = std::make_shared<ServerStream>(listener);
    if (!listener->queue->Register(stream)) return;
    auto* const queue =
        static_cast<grpc::ServerCompletionQueue*>(listener->queue->get());
    stream->context_.AsyncNotifyWhenDone(stream->done_tag_.Arm());
    listener->service.RequestCall(&stream->context_, &stream->stream_, queue,
                                  queue, stream->accept_tag_.Arm());
  }

  explicit ServerStream(std::shared_ptr<const Listener> listener)
      : GrpcStream(listener->queue), listener_(std::move(listener)) {}

  // Nothing to do: the server shuts down before its queues do, and that cancels
  // its calls.
  void Cancel() override {}

 private:
  // What it means for this call when the caller closes its half of the stream.
  enum class HalfClose : uint8_t { kCancels, kFinishes, kIsIgnored };

  void OnAccepted(bool ok) {
    if (!ok) return queue().Unregister(this);
    until_done_ = shared_from_this();
    Listen(listener_);
    absl::Status routed = Route();
    const bool refused = !routed.ok();
    if (refused) {
      DeliverTo(IgnoringSink<v1::DescribeRequest>());
      End(std::move(routed));
    }
    Open(!refused);  // A refused call's messages are never read.
  }

  void OnDone() {
    const std::shared_ptr<ServerStream> self = std::move(until_done_);
    GrpcStream::OnReadsEnded();
  }

  absl::Status Route() {
    const GrpcService::Handlers& handlers = listener_->handlers;
    std::string_view method = context_.method();
    if (absl::ConsumePrefix(&method, "/farhand.v1.Worker/")) {
      FARHAND_RETURN_IF_ERROR(Authenticate());
      if (RouteToWorker(method, handlers.worker)) return absl::OkStatus();
    } else if (absl::ConsumePrefix(&method, "/grpc.health.v1.Health/") &&
               (method == "Check" || method == "Watch")) {
      half_close_ = HalfClose::kIsIgnored;
      DeliverTo(
          handlers.health->Serve(Responses<Health::Response>(kSmallBacklog),
                                 /*watch=*/method == "Watch"));
      return absl::OkStatus();
    } else if (method.starts_with("/grpc.reflection.v1") &&
               method.ends_with(".ServerReflection/ServerReflectionInfo")) {
      half_close_ = HalfClose::kFinishes;
      DeliverTo(ServeReflection(
          Responses<grpc::reflection::v1::ServerReflectionResponse>(
              kSmallBacklog)));
      return absl::OkStatus();
    }
    return absl::UnimplementedError(absl::StrCat(
        "Farhand ", kRelease, " has no method ", Quote(context_.method())));
  }

  bool RouteToWorker(std::string_view method, WorkerInterface& worker) {
    constexpr absl::Time kNever = absl::InfiniteFuture();
    if (method == "Run") {
      DeliverTo(worker.Run(Responses<v1::RunResponse>(), kNever));
    } else if (method == "Push") {
      DeliverTo(worker.Push(Responses<v1::PushResponse>(), kNever));
    } else if (method == "Write") {
      DeliverTo(worker.Write(Responses<v1::WriteResponse>(), kNever));
    } else if (method == "Read") {
      // The backlog needs no limit, because chunks only borrow their bytes.
      DeliverTo(worker.Read(Responses<v1::ReadResponse>(SIZE_MAX), kNever));
    } else if (method == "Inspect") {
      half_close_ = HalfClose::kIsIgnored;
      DeliverTo(worker.Inspect(Responses<v1::InspectResponse>(), kNever));
    } else if (method == "Describe") {
      DeliverTo(ServeDescribe(worker, Responses<v1::DescribeResponse>()));
    } else {
      return false;
    }
    return true;
  }

  absl::Status Authenticate() const {
    const GrpcService::Handlers& handlers = listener_->handlers;
    if (handlers.token.empty()) return absl::OkStatus();
    const auto& headers = context_.client_metadata();
    const auto header =
        headers.find({kTokenHeader.data(), kTokenHeader.size()});
    std::string_view token;
    if (header != headers.end())
      token = {header->second.data(), header->second.size()};
    const bool given = absl::ConsumePrefix(&token, kTokenScheme);
    if (given && SameSecret(token, handlers.token)) return absl::OkStatus();
    handlers.worker.counters().Count(ErrorKind::kAuthentication);
    return absl::UnauthenticatedError(
        given ? "the token is wrong"
              : "the worker needs a token; see FARHAND_TOKEN");
  }

  template <typename Response>
  SinkPtr<Response> Responses(size_t most_unread = kMostUnreadBytes) {
    LimitBacklog(most_unread);
    return SinkFor<Response>(weak_from_this());
  }

  void OnReadsEnded() override {
    if (half_close_ == HalfClose::kFinishes) End(absl::OkStatus());
    if (half_close_ == HalfClose::kCancels) GrpcStream::OnReadsEnded();
  }
  void Close(absl::Status status) override { End(std::move(status)); }
  void StartRead(grpc::ByteBuffer* bytes, void* tag) override {
    stream_.Read(bytes, tag);
  }
  void StartWrite(const grpc::ByteBuffer& bytes, void* tag) override {
    stream_.Write(bytes, tag);
  }
  void StartFinish(const absl::Status& status, void* tag) override {
    stream_.Finish(grpc::Status(static_cast<grpc::StatusCode>(status.code()),
                                std::string(status.message())),
                   tag);
  }
  absl::Status FinalStatus() override {
    return absl::CancelledError("the stream has ended");
  }

  // The limit on unread replies for health and reflection, which need no token.
  static constexpr size_t kSmallBacklog = 256 << 10;

  const std::shared_ptr<const Listener> listener_;
  HalfClose half_close_ = HalfClose::kCancels;
  // Keeps this stream alive until gRPC has delivered `done_tag_`.
  std::shared_ptr<ServerStream> until_done_;
  QueueTag accept_tag_{[this](bool ok) { OnAccepted(ok); }};
  // gRPC delivers this tag only for a call that was accepted.
  QueueTag done_tag_{[this](bool /*ok*/) { OnDone(); }};
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
};

}  // namespace

GrpcService::GrpcService()
    : service_(std::make_unique<grpc::AsyncGenericService>()) {}

GrpcService::~GrpcService() = default;

void GrpcService::AddTo(grpc::ServerBuilder& builder) {
  builder.RegisterAsyncGenericService(service_.get());
}

void GrpcService::Serve(
    const Handlers& handlers,
    const std::vector<std::shared_ptr<PolledQueue>>& queues) {
  // Ask for several calls at once on each queue, so that gRPC can accept a
  // burst of calls in one poll of the sockets.
  constexpr int kListeners = 16;
  for (const auto& queue : queues) {
    const auto listener =
        std::make_shared<const Listener>(Listener{*service_, handlers, queue});
    for (int i = 0; i < kListeners; ++i) ServerStream::Listen(listener);
  }
}

}  // namespace farhand::internal
