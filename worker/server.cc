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

class GrpcServer final : public Server {
 public:
  absl::Status Listen(const ServerOptions& options) {
    FARHAND_ASSIGN_OR_RETURN(address_,
                             Address::ParseForListening(options.listen));
    const std::string cannot_listen = "cannot listen on " + address_.ToString();
    if (!address_.IsLoopback() && !options.insecure) {
      return Invalid(cannot_listen,
                     ": anyone who can reach it could use this worker; pass "
                     "--insecure if that is intended");
    }
    FARHAND_RETURN_IF_ERROR(WithContext(cannot_listen, CheckCanBind(address_)));

    grpc::ServerBuilder builder;
    ConfigureServer(builder);
    builder.AddListeningPort(address_.ToString(),
                             grpc::InsecureServerCredentials(), &address_.port);
    service_.AddTo(builder);
    env_ = std::make_unique<GrpcWorkerEnv>(
        options.completion_queues, options.worker.threads,
        [&] { return builder.AddCompletionQueue(); });
    FARHAND_ASSIGN_OR_RETURN(worker_, NewWorker(options.worker, *env_));
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) return absl::UnavailableError(cannot_listen);
    service_.Serve(*worker_, options.worker.gpu_fault, env_->queues());

    worker_->Describe(
        absl::InfiniteFuture(),
        [](const absl::StatusOr<v1::DescribeResponse>& description) {
          if (description.ok() && !description->no_gpu_reason().empty())
            LOG(WARNING) << "serving only the CPU: "
                         << description->no_gpu_reason();
        });
    options.worker.gpu_fault->OnResolved([&fault = *options.worker.gpu_fault] {
      LOG(ERROR) << fault.result().status().message();
    });
    return absl::OkStatus();
  }

  ~GrpcServer() override {
    if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now());
    // A call that was accepted just now still needs the worker.
    if (env_ != nullptr) {
      for (const auto& queue : env_->queues()) queue->Shutdown();
    }
    worker_.reset();
    env_.reset();
  }

  std::string address() const override { return address_.ToString(); }

 private:
  Address address_;
  GrpcService service_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<GrpcWorkerEnv> env_;
  std::unique_ptr<WorkerInterface> worker_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    const ServerOptions& options) {
  auto server = std::make_unique<GrpcServer>();
  FARHAND_RETURN_IF_ERROR(server->Listen(options));
  return server;
}

}  // namespace farhand::internal
