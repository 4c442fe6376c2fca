#include "worker_cache/grpc_remote_worker.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "grpcpp/channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "worker_cache/grpc_stream.h"
#include "worker_cache/retry.h"

namespace farhand::internal {
namespace {

enum class Requests : uint8_t { kOne, kMany };

struct Connection {
  std::once_flag once;
  std::shared_ptr<grpc::Channel> channel;
  std::atomic<bool> failed = false;
};

// The caller's end of a stream.
class ClientStream final : public GrpcStream {
 public:
  ClientStream(std::shared_ptr<PolledQueue> queue, std::string description,
               Requests requests)
      : GrpcStream(std::move(queue)),
        description_(std::move(description)),
        requests_(requests) {}

  // Requires that the queue has registered it.
  void Start(std::shared_ptr<Connection> connection, const std::string& path,
             std::string_view token, absl::Time deadline) {
    connection_ = std::move(connection);
    context_.set_deadline(absl::ToChronoTime(deadline));
    if (!token.empty())
      context_.AddMetadata(std::string(kTokenHeader),
                           absl::StrCat(kTokenScheme, token));
    stream_ = grpc::GenericStub(connection_->channel)
                  .PrepareCall(&context_, path, queue().get());
    stream_->StartCall(start_tag_.Arm());
  }

  void Refuse() { CloseSink(WithContext(description_, ShuttingDown())); }

  void Cancel() override { Close(ShuttingDown()); }

 private:
  static absl::Status ShuttingDown() {
    return absl::CancelledError("shutting down");
  }

  void Close(absl::Status status) override {
    {
      MutexLock lock(mu_);
      cancelled_.Update(std::move(status));
    }
    context_.TryCancel();
  }

  void StartRead(grpc::ByteBuffer* bytes, void* tag) override {
    stream_->Read(bytes, tag);
  }

  void StartWrite(const grpc::ByteBuffer& bytes, void* tag) override {
    if (requests_ == Requests::kOne) {
      stream_->WriteLast(bytes, grpc::WriteOptions(), tag);
    } else {
      stream_->Write(bytes, tag);
    }
  }

  void StartFinish(const absl::Status& /*status*/, void* tag) override {
    stream_->Finish(&status_, tag);
  }

  absl::Status FinalStatus() override {
    absl::Status status(static_cast<absl::StatusCode>(status_.error_code()),
                        status_.error_message());
    MutexLock lock(mu_);
    if (!cancelled_.ok()) return WithContext(description_, cancelled_);
    if (absl::IsCancelled(status) || absl::IsUnknown(status)) {
      // Not at the caller's wish: a server that stops, or a connection that
      // breaks at certain moments, ends its calls so.
      status = absl::UnavailableError(
          absl::StrCat("the call was broken off: ", status.message()));
    }
    if (absl::IsUnavailable(status)) connection_->failed = true;
    if (IsFailedVerification(status)) {
      status = absl::UnauthenticatedError(absl::StrCat(
          "its certificate is not signed by tls_ca, has expired, or is for "
          "another host: ",
          status.message()));
    }
    return WithContext(description_, status);
  }

  const std::string description_;
  const Requests requests_;
  QueueTag start_tag_{[this](bool ok) { Open(ok); }};
  // So that the last reference goes here, where TSan sees it, not inside gRPC.
  std::shared_ptr<Connection> connection_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::Status status_;

  Mutex mu_;
  absl::Status cancelled_ ABSL_GUARDED_BY(mu_);
};

class GrpcRemoteWorker final
    : public WorkerInterface,
      public std::enable_shared_from_this<GrpcRemoteWorker> {
 public:
  GrpcRemoteWorker(std::string label, Address address, ChannelOptions options,
                   std::shared_ptr<PolledQueue> queue,
                   std::shared_ptr<ThreadPool> callbacks)
      : label_(std::move(label)),
        address_(std::move(address)),
        options_(std::move(options)),
        queue_(std::move(queue)),
        callbacks_(std::move(callbacks)),
        lease_(options_.lease),
        connections_(1 + std::max(options_.bulk_connections, 1)) {}

  Canceller Describe(absl::Time deadline, DescribeCallback done) override {
    const auto description = std::make_shared<v1::DescribeResponse>();
    return Retry(
        [self = shared_from_this(), deadline, description](CallDone ended) {
          return self->TryDescribe(deadline, description, std::move(ended));
        },
        {queue_, callbacks_, deadline},
        [callbacks = callbacks_, description,
         done = std::move(done)](absl::Status status) mutable {
          callbacks->Schedule([description, status = std::move(status),
                               done = std::move(done)]() mutable {
            status.ok() ? std::move(done)(std::move(*description))
                        : std::move(done)(std::move(status));
          });
        });
  }

  SinkPtr<v1::RunRequest> Run(SinkPtr<v1::RunResponse> responses,
                              absl::Time deadline) override {
    return Call<v1::RunRequest>("Run", Lane::kControl, std::move(responses),
                                deadline);
  }
  SinkPtr<v1::PushRequest> Push(SinkPtr<v1::PushResponse> responses,
                                absl::Time deadline) override {
    return Call<v1::PushRequest>("Push", Lane::kControl, std::move(responses),
                                 deadline);
  }
  SinkPtr<v1::WriteRequest> Write(SinkPtr<v1::WriteResponse> responses,
                                  absl::Time deadline) override {
    return Call<v1::WriteRequest>("Write", Lane::kBulk, std::move(responses),
                                  deadline);
  }
  SinkPtr<v1::ReadRequest> Read(SinkPtr<v1::ReadResponse> responses,
                                absl::Time deadline) override {
    return Call<v1::ReadRequest>("Read", Lane::kBulk, std::move(responses),
                                 deadline);
  }
  SinkPtr<v1::InspectRequest> Inspect(SinkPtr<v1::InspectResponse> responses,
                                      absl::Time deadline) override {
    return Call<v1::InspectRequest>("Inspect", Lane::kControl,
                                    std::move(responses), deadline);
  }

  void SetLease(absl::Duration lease) override {
    std::vector<std::shared_ptr<Connection>> old;
    MutexLock lock(mu_);
    if (std::exchange(lease_, lease) == lease) return;
    old.resize(connections_.size());
    old.swap(connections_);
  }

 private:
  enum class Lane : uint8_t { kControl, kBulk };

  Canceller TryDescribe(absl::Time deadline,
                        std::shared_ptr<v1::DescribeResponse> description,
                        CallDone done) {
    const auto call = Call<v1::DescribeRequest>(
        "Describe", Lane::kControl,
        MakeSink<v1::DescribeResponse>(
            [description = std::move(description)](v1::DescribeResponse got) {
              *description = std::move(got);
            },
            [done = std::move(done)](absl::Status status) mutable {
              std::exchange(done, nullptr)(std::move(status), /*progress=*/0);
            }),
        deadline, Requests::kOne);
    call->Send({});
    return CancellerFor(call);
  }

  std::shared_ptr<Connection> Connect(Lane lane) ABSL_LOCKS_EXCLUDED(mu_) {
    std::shared_ptr<Connection> connection;
    std::shared_ptr<Connection> old;
    absl::Duration lease;
    {
      MutexLock lock(mu_);
      std::shared_ptr<Connection>& slot =
          connections_[lane == Lane::kControl
                           ? 0
                           : 1 + bulk_calls_++ % (connections_.size() - 1)];
      if (slot == nullptr || slot->failed)
        old = std::exchange(slot, std::make_shared<Connection>());
      connection = slot;
      lease = lease_;
    }
    std::call_once(connection->once, [&] {
      connection->channel =
          options_.new_channel(address_, options_.credentials, lease);
    });
    return connection;
  }

  template <typename Request, typename Response>
  SinkPtr<Request> Call(std::string_view method, Lane lane,
                        SinkPtr<Response> responses, absl::Time deadline,
                        Requests requests = Requests::kMany) {
    const auto stream = std::make_shared<ClientStream>(
        queue_, absl::StrCat(method, " to ", label_), requests);
    stream->DeliverTo(std::move(responses));
    if (queue_->Register(stream)) {
      stream->Start(Connect(lane), absl::StrCat("/farhand.v1.Worker/", method),
                    options_.credentials.token, deadline);
    } else {
      stream->Refuse();
    }
    return GrpcStream::SinkFor<Request>(stream);
  }

  const std::string label_;
  const Address address_;
  const ChannelOptions options_;
  const std::shared_ptr<PolledQueue> queue_;
  const std::shared_ptr<ThreadPool> callbacks_;

  Mutex mu_;
  absl::Duration lease_ ABSL_GUARDED_BY(mu_);
  // The first is for control, and the rest for bulk.
  std::vector<std::shared_ptr<Connection>> connections_ ABSL_GUARDED_BY(mu_);
  size_t bulk_calls_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace

std::shared_ptr<WorkerInterface> NewGrpcRemoteWorker(
    std::string label, Address address, ChannelOptions options,
    std::shared_ptr<PolledQueue> queue, std::shared_ptr<ThreadPool> callbacks) {
  return std::make_shared<GrpcRemoteWorker>(
      std::move(label), std::move(address), std::move(options),
      std::move(queue), std::move(callbacks));
}

}  // namespace farhand::internal
