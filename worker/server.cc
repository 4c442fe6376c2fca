#include "worker/server.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "base/errors.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "worker/grpc_service.h"
#include "worker/metrics.h"
#include "worker_cache/grpc_settings.h"

namespace farhand::internal {
namespace {

// gRPC does not say why it cannot listen, and is content if it gets only one of
// a name's addresses.
absl::Status CheckCanBind(const Address& address) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), absl::StrCat(address.port).c_str(),
                      &hints, &found);
      error != 0) {
    return Invalid(gai_strerror(error));
  }
  const absl::Cleanup free_found = [found] { freeaddrinfo(found); };
  bool bound = false;
  int error = 0;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    const int probe = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int yes = 1;
    const bool ok =
        probe >= 0 &&
        setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) == 0 &&
        bind(probe, each->ai_addr, each->ai_addrlen) == 0;
    if (!ok) error = errno;
    if (probe >= 0) close(probe);
    if (error == EADDRINUSE) return absl::UnavailableError("address in use");
    bound |= ok;
  }
  return bound ? absl::OkStatus() : absl::ErrnoToStatus(error, "bind");
}

absl::Status CheckSafe(const Address& address, const ServerOptions& options) {
  const Credentials& credentials = options.worker.credentials;
  if (!credentials.roots.empty() && credentials.certificate.empty())
    return Invalid("--tls_ca needs --tls_cert and --tls_key");
  if (address.IsLoopback() || options.insecure) return absl::OkStatus();
  if (!credentials.uses_tls()) {
    return Invalid(
        "off loopback, a worker needs TLS (--tls_cert and --tls_key) with "
        "--token_file or --tls_ca; or pass --insecure to do without");
  }
  if (credentials.token.empty() && credentials.roots.empty()) {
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
    FARHAND_RETURN_IF_ERROR(WithContext(cannot_listen, CheckCanBind(address_)));
    WorkerOptions worker = options.worker;
    if (!options.metrics_listen.empty()) {
      FARHAND_RETURN_IF_ERROR(WithContext(
          "--metrics_listen", ListenForMetrics(options.metrics_listen)));
      worker.observe_op = metrics_->NewOpObserver();
    }

    grpc::ServerBuilder builder;
    ConfigureServer(builder, worker.lease);
    builder.AddListeningPort(address_.ToString(),
                             NewServerCredentials(worker.credentials),
                             &address_.port);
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

    if (const std::string reason =
            worker_->Report().description().no_gpu_reason();
        !reason.empty())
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
    return metrics_ != nullptr ? metrics_->address().ToString() : "";
  }

 private:
  absl::Status ListenForMetrics(const std::string& text) {
    FARHAND_ASSIGN_OR_RETURN(const Address address,
                             Address::ParseForListening(text));
    FARHAND_RETURN_IF_ERROR(
        WithContext(address.ToString(), CheckCanBind(address)));
    FARHAND_ASSIGN_OR_RETURN(metrics_, Metrics::Listen(address));
    return absl::OkStatus();
  }

  Address address_;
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
