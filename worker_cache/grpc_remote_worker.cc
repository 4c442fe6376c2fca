#include "worker_cache/grpc_remote_worker.h"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "absl/base/call_once.h"
#include "base/errors.h"
#include "grpcpp/channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "worker_cache/grpc_stream.h"
#include "worker_cache/retrying_describe.h"

namespace farhand::internal {
namespace {

enum class Requests : uint8_t { kOne, kMany };

// The caller's end of a stream.
class ClientStream final : public GrpcStream {
 public:
  ClientStream(std::shared_ptr<PolledQueue> queue, std::string description,
               Requests requests)
      : GrpcStream(std::move(queue)),
        description_(std::move(description)),
        requests_(requests) {}

  // Requires that the queue has registered it.
  void Start(const std::shared_ptr<grpc::Channel>& channel,
             const std::string& path, absl::Time deadline) {
    channel_ = channel;
    context_.set_deadline(absl::ToChronoTime(deadline));
    stream_ =
        grpc::GenericStub(channel).PrepareCall(&context_, path, queue().get());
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
    if (!cancelled_.ok()) {
      status = cancelled_;
    } else if (absl::IsCancelled(status)) {
      // Not at the caller's wish: this is how a server that stops ends its
      // calls.
      status = absl::UnavailableError(
          absl::StrCat("the worker ended the call: ", status.message()));
    }
    return WithContext(description_, status);
  }

  const std::string description_;
  const Requests requests_;
  QueueTag start_tag_{[this](bool ok) { Open(ok); }};
  // So that the last reference goes here, where TSan sees it, not inside gRPC.
  std::shared_ptr<grpc::Channel> channel_;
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
        bulk_(std::max(options_.bulk_connections, 1)) {}

  Canceller Describe(absl::Time deadline, DescribeCallback done) override {
    return DescribeWithRetries(
        [self = shared_from_this(),
         deadline](SinkPtr<v1::DescribeResponse> response) {
          return self->Call<v1::DescribeRequest>("Describe", self->control_,
                                                 std::move(response), deadline,
                                                 Requests::kOne);
        },
        deadline, queue_, callbacks_, std::move(done));
  }

  SinkPtr<v1::RunRequest> Run(SinkPtr<v1::RunResponse> responses,
                              absl::Time deadline) override {
    return Call<v1::RunRequest>("Run", control_, std::move(responses),
                                deadline);
  }
  SinkPtr<v1::PushRequest> Push(SinkPtr<v1::PushResponse> responses,
                                absl::Time deadline) override {
    return Call<v1::PushRequest>("Push", control_, std::move(responses),
                                 deadline);
  }
  SinkPtr<v1::WriteRequest> Write(SinkPtr<v1::WriteResponse> responses,
                                  absl::Time deadline) override {
    return Call<v1::WriteRequest>("Write", NextBulk(), std::move(responses),
                                  deadline);
  }
  SinkPtr<v1::ReadRequest> Read(SinkPtr<v1::ReadResponse> responses,
                                absl::Time deadline) override {
    return Call<v1::ReadRequest>("Read", NextBulk(), std::move(responses),
                                 deadline);
  }

 private:
  struct Connection {
    absl::once_flag once;
    std::shared_ptr<grpc::Channel> channel;
  };

  Connection& NextBulk() { return bulk_[next_bulk_++ % bulk_.size()]; }

  template <typename Request, typename Response>
  SinkPtr<Request> Call(std::string_view method, Connection& connection,
                        SinkPtr<Response> responses, absl::Time deadline,
                        Requests requests = Requests::kMany) {
    const auto stream = std::make_shared<ClientStream>(
        queue_, absl::StrCat(method, " to ", label_), requests);
    stream->DeliverTo(std::move(responses));
    absl::call_once(connection.once, [&] {
      connection.channel = options_.new_channel(address_);
    });
    if (queue_->Register(stream)) {
      stream->Start(connection.channel,
                    absl::StrCat("/farhand.v1.Worker/", method), deadline);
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

  Connection control_;
  std::vector<Connection> bulk_;
  std::atomic<size_t> next_bulk_ = 0;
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
