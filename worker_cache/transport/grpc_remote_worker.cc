#include "worker_cache/transport/grpc_remote_worker.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "base/errors.h"
#include "grpcpp/channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "worker_cache/cluster/resolver.h"
#include "worker_cache/grpc/grpc_stream.h"
#include "worker_cache/transport/retry.h"

namespace farhand::internal {
namespace {

enum class Requests : uint8_t { kOne, kMany };

// A channel, and the lookup that must come first if the host has a name.
// Thread-safe.
class Connection {
 public:
  // Does no work, so it may be called with a lock held.
  Connection(Address address, std::shared_ptr<const ChannelOptions> options,
             absl::Duration lease)
      : address_(std::move(address)),
        options_(std::move(options)),
        lease_(lease) {}

  const Address& address() const { return address_; }
  const std::string& token() const { return options_->credentials.token; }
  absl::Duration connect_timeout() const { return ConnectTimeout(lease_); }

  // Starts the lookup on the first call. Null if the host is an IP address.
  HostLookup* lookup() {
    if (address_.family != Address::Family::kName) return nullptr;
    std::call_once(lookup_once_,
                   [this] { lookup_ = StartHostLookup(address_.host); });
    return lookup_.get();
  }

  // Makes the channel on the first call. Requires that any lookup succeeded.
  const std::shared_ptr<grpc::Channel>& channel() {
    std::call_once(channel_once_, [this] {
      channel_ = options_->new_channel(
          address_, options_->credentials, lease_,
          lookup() != nullptr ? *lookup()->result() : std::vector<IpAddress>());
    });
    return channel_;
  }

  // Counts the calls that use this connection.
  void AddCalls(int change) { calls_ += change; }
  int calls() const { return calls_; }

  void MarkConnected() { has_connected_ = true; }
  void MarkFailed() { failed_ = true; }

  // Whether new calls need a new connection. A channel that has lost its
  // connection would dial its old addresses, though the name may have moved.
  bool IsStale() {
    return failed_ || (has_connected_ && lookup() != nullptr &&
                       channel()->GetState(/*try_to_connect=*/false) !=
                           GRPC_CHANNEL_READY);
  }

 private:
  const Address address_;
  const std::shared_ptr<const ChannelOptions> options_;
  const absl::Duration lease_;

  std::once_flag lookup_once_;
  std::shared_ptr<HostLookup> lookup_;
  std::once_flag channel_once_;
  std::shared_ptr<grpc::Channel> channel_;
  std::atomic<int> calls_ = 0;
  std::atomic<bool> has_connected_ = false;
  std::atomic<bool> failed_ = false;
};

// The caller's end of a stream.
class ClientStream final : public GrpcStream,
                           public std::enable_shared_from_this<ClientStream> {
 public:
  ClientStream(std::shared_ptr<PolledQueue> queue, std::string description,
               Requests requests)
      : GrpcStream(std::move(queue)),
        description_(std::move(description)),
        requests_(requests) {}

  // The stream must already be registered with its queue, and be counted as a
  // call of `connection`.
  void Start(std::shared_ptr<Connection> connection, std::string path,
             absl::Time deadline) {
    connection_ = std::move(connection);
    path_ = std::move(path);
    deadline_ = deadline;
    HostLookup* const lookup = connection_->lookup();
    if (lookup == nullptr || (lookup->resolved() && !lookup->failed())) {
      StartCall();
    } else {
      AwaitLookup(*lookup);
    }
  }

  void Refuse() { CloseSink(WithContext(description_, ShuttingDown())); }

  void Cancel() override { Close(ShuttingDown()); }

 private:
  static absl::Status ShuttingDown() {
    return absl::CancelledError("shutting down");
  }

  void StartCall() {
    context_.set_deadline(absl::ToChronoTime(deadline_));
    if (!connection_->token().empty())
      context_.AddMetadata(std::string(kTokenHeader),
                           absl::StrCat(kTokenScheme, connection_->token()));
    stream_ = grpc::GenericStub(connection_->channel())
                  .PrepareCall(&context_, path_, queue().get());
    stream_->StartCall(start_tag_.Arm());
  }

  // The wait is a timer, which the lookup's answer or Close() cuts short. So
  // however the wait ends, OnLookupWaitOver() runs exactly once.
  void AwaitLookup(HostLookup& lookup) ABSL_LOCKS_EXCLUDED(mu_) {
    stop_waiting_at_ =
        std::min(deadline_, absl::Now() + connection_->connect_timeout());
    const Canceller stop_waiting = queue().RunAt(
        stop_waiting_at_, [self = shared_from_this()](bool timed_out) {
          self->OnLookupWaitOver(timed_out);
        });
    bool closed = false;
    {
      MutexLock lock(mu_);
      stop_waiting_ = stop_waiting;
      closed = !cancelled_.ok();
    }
    closed ? stop_waiting() : lookup.OnResolved(stop_waiting);
  }

  void OnLookupWaitOver(bool timed_out) ABSL_LOCKS_EXCLUDED(mu_) {
    absl::Status status;
    {
      MutexLock lock(mu_);
      status = cancelled_;
    }
    if (status.ok()) status = LookupStatus(timed_out);
    if (status.ok()) return StartCall();
    connection_->AddCalls(-1);
    CloseSink(WithContext(description_, status));
    queue().Unregister(this);
  }

  absl::Status LookupStatus(bool timed_out) {
    const HostLookup& lookup = *connection_->lookup();
    if (lookup.resolved()) {
      if (lookup.failed()) connection_->MarkFailed();
      return lookup.result().status();
    }
    if (!timed_out) return ShuttingDown();
    // The connection is not marked as failed, so a retry can still use a late
    // answer to this lookup.
    return {stop_waiting_at_ == deadline_ ? absl::StatusCode::kDeadlineExceeded
                                          : absl::StatusCode::kUnavailable,
            "timed out resolving " + Quote(connection_->address().host)};
  }

  void OnCallStarted(bool ok) {
    if (ok) connection_->MarkConnected();
    Open(ok);
  }

  void Close(absl::Status status) override {
    Canceller stop_waiting;
    {
      MutexLock lock(mu_);
      cancelled_.Update(std::move(status));
      stop_waiting = stop_waiting_;
    }
    if (stop_waiting) stop_waiting();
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
    connection_->AddCalls(-1);
    absl::Status status(static_cast<absl::StatusCode>(status_.error_code()),
                        status_.error_message());
    MutexLock lock(mu_);
    if (!cancelled_.ok()) return WithContext(description_, cancelled_);
    if (absl::IsCancelled(status) || absl::IsUnknown(status)) {
      // The caller did not cancel. gRPC also gives these codes when a server
      // stops, or a connection breaks at certain moments.
      status = absl::UnavailableError(
          absl::StrCat("the call was broken off: ", status.message()));
    }
    if (absl::IsUnavailable(status)) connection_->MarkFailed();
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
  QueueTag start_tag_{[this](bool ok) { OnCallStarted(ok); }};
  // Held so that the channel's last reference is dropped here, where TSan sees
  // it, and not inside gRPC.
  std::shared_ptr<Connection> connection_;
  std::string path_;
  absl::Time deadline_;
  absl::Time stop_waiting_at_;  // For the lookup.
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::Status status_;

  Mutex mu_;
  absl::Status cancelled_ ABSL_GUARDED_BY(mu_);
  Canceller stop_waiting_ ABSL_GUARDED_BY(mu_);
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
        options_(std::make_shared<ChannelOptions>(std::move(options))),
        queue_(std::move(queue)),
        callbacks_(std::move(callbacks)),
        lease_(options_->lease),
        pools_(NoConnections()) {}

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
    return Call<v1::RunRequest>("Run", kControl, std::move(responses),
                                deadline);
  }
  SinkPtr<v1::PushRequest> Push(SinkPtr<v1::PushResponse> responses,
                                absl::Time deadline) override {
    return Call<v1::PushRequest>("Push", kControl, std::move(responses),
                                 deadline);
  }
  SinkPtr<v1::WriteRequest> Write(SinkPtr<v1::WriteResponse> responses,
                                  absl::Time deadline) override {
    return Call<v1::WriteRequest>("Write", kBulk, std::move(responses),
                                  deadline);
  }
  SinkPtr<v1::ReadRequest> Read(SinkPtr<v1::ReadResponse> responses,
                                absl::Time deadline) override {
    return Call<v1::ReadRequest>("Read", kBulk, std::move(responses), deadline);
  }
  SinkPtr<v1::InspectRequest> Inspect(SinkPtr<v1::InspectResponse> responses,
                                      absl::Time deadline) override {
    return Call<v1::InspectRequest>("Inspect", kControl, std::move(responses),
                                    deadline);
  }

  void SetLease(absl::Duration lease) override {
    Pools old = NoConnections();
    MutexLock lock(mu_);
    if (std::exchange(lease_, lease) == lease) return;
    old.swap(pools_);
  }

  void Disconnect() override {
    Pools old = NoConnections();
    MutexLock lock(mu_);
    disconnected_ = true;
    old.swap(pools_);
  }

 private:
  // Bulk calls have connections of their own, so that they do not delay ops.
  enum Traffic : uint8_t { kControl, kBulk };
  // The connections for one kind of traffic. Each is null until it is needed.
  using Pool = std::vector<std::shared_ptr<Connection>>;
  using Pools = std::array<Pool, 2>;

  Pools NoConnections() const {
    return {Pool(1), Pool(std::max(options_->bulk_connections, 1))};
  }

  Canceller TryDescribe(absl::Time deadline,
                        std::shared_ptr<v1::DescribeResponse> description,
                        CallDone done) {
    const auto call = Call<v1::DescribeRequest>(
        "Describe", kControl,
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

  // Chooses the connection for a new call, and counts the call.
  std::shared_ptr<Connection> Connect(Traffic traffic)
      ABSL_LOCKS_EXCLUDED(mu_) {
    Pool stale;
    {
      MutexLock lock(mu_);
      stale = pools_[traffic];
    }
    // What broke one connection may have broken the others unnoticed, so a
    // retry must not count on those.
    if (std::ranges::none_of(stale, [](const auto& connection) {
          return connection != nullptr && connection->IsStale();
        }))
      std::ranges::fill(stale, nullptr);

    MutexLock lock(mu_);  // Unlocks before `stale` is destroyed.
    Pool& pool = pools_[traffic];
    for (size_t i = 0; i < pool.size(); ++i) {
      // Another call may have replaced it already.
      if (pool[i] == stale[i]) pool[i] = nullptr;
    }
    std::shared_ptr<Connection>& idlest =
        *std::ranges::min_element(pool, {}, [](const auto& connection) {
          return connection == nullptr ? 0 : connection->calls();
        });
    if (idlest == nullptr)
      idlest = std::make_shared<Connection>(address_, options_, lease_);
    idlest->AddCalls(+1);
    return disconnected_ ? std::move(idlest) : idlest;
  }

  template <typename Request, typename Response>
  SinkPtr<Request> Call(std::string_view method, Traffic traffic,
                        SinkPtr<Response> responses, absl::Time deadline,
                        Requests requests = Requests::kMany) {
    const auto stream = std::make_shared<ClientStream>(
        queue_, absl::StrCat(method, " to ", label_), requests);
    stream->DeliverTo(std::move(responses));
    if (queue_->Register(stream)) {
      stream->Start(Connect(traffic),
                    absl::StrCat("/farhand.v1.Worker/", method), deadline);
    } else {
      stream->Refuse();
    }
    return GrpcStream::SinkFor<Request>(stream);
  }

  const std::string label_;
  const Address address_;
  const std::shared_ptr<const ChannelOptions> options_;
  const std::shared_ptr<PolledQueue> queue_;
  const std::shared_ptr<ThreadPool> callbacks_;

  Mutex mu_;
  absl::Duration lease_ ABSL_GUARDED_BY(mu_);
  Pools pools_ ABSL_GUARDED_BY(mu_);
  bool disconnected_ ABSL_GUARDED_BY(mu_) = false;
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
