#include "worker/server/server.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/errors.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "worker/server/grpc_service.h"
#include "worker/server/metrics.h"
#include "worker_cache/grpc/grpc_settings.h"
#include "worker_cache/grpc/port_listener.h"

namespace farhand::internal {
namespace {

using grpc::experimental::ExternalConnectionAcceptor;

void WarnOfUnboundAddresses(std::string_view flag, const Address& address,
                            const std::vector<std::string>& unbound) {
  LOG_IF(WARNING, !unbound.empty())
      << flag << ": serving only some addresses of " << address.host
      << "; not listening on " << absl::StrJoin(unbound, ", ");
}

// The metrics server takes a single IP address. Returns one that can be bound,
// IPv4 if possible, and warns of the host's others.
absl::StatusOr<Address> ChooseMetricsAddress(const Address& address) {
  FARHAND_ASSIGN_OR_RETURN(const std::unique_ptr<PortListener> probe,
                           PortListener::Bind(address));
  const IpAddress chosen =
      std::ranges::min(probe->bound(), {}, &IpAddress::is_ipv6);
  std::vector<std::string> unbound = probe->unbound();
  for (const IpAddress& ip : probe->bound()) {
    if (ip != chosen)
      unbound.push_back(ip.text + " (metrics are served on one address)");
  }
  WarnOfUnboundAddresses("--metrics_listen", address, unbound);
  return Address{
      chosen.is_ipv6() ? Address::Family::kIPv6 : Address::Family::kIPv4,
      chosen.text, address.port};
}

absl::Status CheckSafe(const Address& address, const ServerOptions& options) {
  const Credentials& credentials = options.worker.credentials;
  if (!credentials.roots.empty() && credentials.certificate.empty())
    return Invalid("--tls_ca needs --tls_cert and --tls_key");
  if (options.insecure) return absl::OkStatus();
  const bool admits_anyone =
      credentials.token.empty() && credentials.roots.empty();
  if (const TorchOptions& torch = options.worker.torch;
      admits_anyone && !torch.python.empty() && torch.secret.empty()) {
    return Invalid(
        "--torch lets a client run code as this user, so even on loopback it "
        "needs --token_file or --tls_ca; or pass --insecure to do without");
  }
  if (address.IsLoopback()) return absl::OkStatus();
  if (!credentials.uses_tls()) {
    return Invalid(
        "off loopback, a worker needs TLS (--tls_cert and --tls_key) with "
        "--token_file or --tls_ca; or pass --insecure to do without");
  }
  if (admits_anyone) {
    return Invalid(
        "anyone who can reach it could use this worker; add --token_file or "
        "--tls_ca, or pass --insecure if that is intended");
  }
  return absl::OkStatus();
}

class GrpcServer final : public Server {
 public:
  absl::Status Listen(const ServerOptions& options) {
    FARHAND_ASSIGN_OR_RETURN(address_,
                             Address::ParseForListening(options.listen));
    const std::string cannot_listen = "cannot listen on " + address_.ToString();
    FARHAND_RETURN_IF_ERROR(
        WithContext(cannot_listen, CheckSafe(address_, options)));
    FARHAND_RETURN_IF_ERROR(WithContext(cannot_listen, BindPort()));
    WorkerOptions worker = options.worker;
    if (std::optional<Address> advertised = options.advertised_host;
        advertised.has_value() && worker.advertised_address.empty()) {
      advertised->port = address_.port;
      worker.advertised_address = advertised->ToString();
    }
    if (!options.metrics_listen.empty()) {
      FARHAND_RETURN_IF_ERROR(WithContext(
          "--metrics_listen", ListenForMetrics(options.metrics_listen)));
      worker.observe_op = metrics_->NewOpObserver();
    }

    grpc::ServerBuilder builder;
    const absl::Duration connection_lease =
        options.checks_connections ? worker.lease : kUncheckedLease;
    ConfigureServer(builder, connection_lease);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        NewServerCredentials(worker.credentials));
    service_.AddTo(builder);
    env_ = std::make_unique<GrpcWorkerEnv>(
        options.completion_queues, worker.threads,
        [&] { return builder.AddCompletionQueue(); });
    FARHAND_ASSIGN_OR_RETURN(worker_, NewWorker(worker, *env_));
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return absl::UnavailableError(cannot_listen);
    health_ = std::make_shared<Health>(env_->callbacks());
    service_.Serve({*worker_, health_, worker.credentials.token},
                   env_->queues());
    if (metrics_ != nullptr) metrics_->Expose(*worker_);
    FARHAND_RETURN_IF_ERROR(
        WithContext(cannot_listen, StartAccepting(connection_lease)));

    if (const std::string reason =
            worker_->Report().description().no_gpu_reason();
        !reason.empty() && reason != kGpusSwitchedOff)
      LOG(WARNING) << "serving only the CPU: " << reason;
    worker.gpu_fault->OnResolved(
        [&fault = *worker.gpu_fault, health = health_] {
          LOG(ERROR) << fault.result().status().message();
          health->StopServing();
        });
    return absl::OkStatus();
  }

  ~GrpcServer() override {
    metrics_.reset();
    if (server_ != nullptr) {
      health_->StopServing();
      worker_->EndSessions();
      StopAccepting();
      // Time for the last words to go out. A client that misses them finds the
      // port closed.
      constexpr auto kGrace = std::chrono::milliseconds(50);
      server_->Shutdown(std::chrono::system_clock::now() + kGrace);
    }
    // A call that was accepted just now still needs the worker.
    if (env_ != nullptr) {
      for (const auto& queue : env_->queues()) queue->Shutdown();
    }
    worker_.reset();
    env_.reset();
  }

  std::string address() const override { return address_.ToString(); }
  std::string metrics_address() const override {
    return metrics_ != nullptr ? metrics_address_.ToString() : "";
  }

 private:
  absl::Status BindPort() {
    FARHAND_ASSIGN_OR_RETURN(listener_, PortListener::Bind(address_));
    address_.port = listener_->port();
    WarnOfUnboundAddresses("--listen", address_, listener_->unbound());
    return absl::OkStatus();
  }

  absl::Status StartAccepting(absl::Duration lease) {
    return listener_->Start(
        PingTimeout(lease), [this](int listening_socket, int connection) {
          ExternalConnectionAcceptor::NewConnectionParameters accepted = {
              .listener_fd = listening_socket, .fd = connection};
          acceptor_->HandleNewConnection(&accepted);
          last_accepted_ = absl::Now();
        });
  }

  // gRPC 1.78 can crash if a connection's first HTTP/2 exchange ends while the
  // server shuts down. It does not tell when that exchange is over, so the
  // newest connection is given a moment to finish it.
  void StopAccepting() {
    constexpr absl::Duration kHandshakeTime = absl::Milliseconds(100);
    listener_.reset();
    absl::SleepFor(std::min(last_accepted_ + kHandshakeTime - absl::Now(),
                            kHandshakeTime));
  }

  absl::Status ListenForMetrics(const std::string& text) {
    FARHAND_ASSIGN_OR_RETURN(metrics_address_,
                             Address::ParseForListening(text));
    const absl::StatusOr<Address> chosen =
        ChooseMetricsAddress(metrics_address_);
    if (!chosen.ok())
      return WithContext(metrics_address_.ToString(), chosen.status());
    FARHAND_ASSIGN_OR_RETURN(metrics_, Metrics::Listen(*chosen));
    metrics_address_.port = metrics_->address().port;
    return absl::OkStatus();
  }

  Address address_;
  Address metrics_address_;
  std::unique_ptr<ExternalConnectionAcceptor> acceptor_;
  absl::Time last_accepted_;  // Written by the listener's thread.
  std::unique_ptr<PortListener> listener_;
  GrpcService service_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<GrpcWorkerEnv> env_;
  std::unique_ptr<Worker> worker_;
  std::shared_ptr<Health> health_;
  std::unique_ptr<Metrics> metrics_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    const ServerOptions& options) {
  auto server = std::make_unique<GrpcServer>();
  FARHAND_RETURN_IF_ERROR(server->Listen(options));
  return server;
}

}  // namespace farhand::internal
