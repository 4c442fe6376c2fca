#include "client/core/session_core.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "base/allocation.h"
#include "base/deadline_scope.h"
#include "base/errors.h"
#include "base/version.h"
#include "client/core/client_credentials.h"
#include "client/stream/link_lifecycle.h"

namespace farhand::internal {
namespace {

// The fields of a Hello that are the same for every worker.
v1::Hello CommonHello(const Credentials& credentials) {
  std::array<char, 256> host = {};
  gethostname(host.data(), host.size() - 1);
  v1::Hello hello;
  hello.set_min_version(kMinProtocolVersion);
  hello.set_max_version(kMaxProtocolVersion);
  hello.set_release(kRelease);
  hello.set_client(absl::StrCat(program_invocation_short_name, " on ",
                                host.data(), ", pid ", getpid())
                       .substr(0, kMaxNameBytes));
  hello.set_peer_roots(credentials.roots);
  return hello;
}

}  // namespace

SessionCore::SessionCore(const ClusterSpec& cluster,
                         const GrpcWorkerCache::Options& cache,
                         std::vector<std::string> torch_secrets)
    : embedded_worker_(cache.local_worker),
      embedded_(embedded_worker_ != nullptr),
      cache_(env_, cluster, cache),
      dispatcher_(std::make_shared<Dispatcher>(
          CommonHello(cache.channels.credentials), std::move(torch_secrets),
          env_.queues().front(), env_.callbacks())),
      members_(cache_, ssh_, *dispatcher_, cache.channels.credentials) {}

absl::StatusOr<Session> SessionCore::Connect(
    const ClusterSpec& cluster, const ConnectOptions& options,
    GrpcWorkerCache::Options cache, std::vector<std::string> torch_secrets) {
  FARHAND_ASSIGN_OR_RETURN(cache.channels.credentials,
                           LoadCredentials(options));
  using CorePtr = std::shared_ptr<SessionCore>;
  FARHAND_ASSIGN_OR_RETURN(
      CorePtr core, CatchRefusal([&]() -> absl::StatusOr<CorePtr> {
        return CorePtr(new SessionCore(cluster, std::exchange(cache, {}),
                                       std::move(torch_secrets)));
      }));
  const std::vector<std::string> names = core->cache_.ListWorkers();
  if (names.empty()) return Invalid("no workers were given");
  FARHAND_RETURN_IF_ERROR(
      core->members_.Join(names, DeadlineAfter(options.timeout)).status());
  return TensorAccess::Wrap(std::move(core));
}

SessionCore::~SessionCore() { Close(); }

void SessionCore::Close() {
  std::call_once(close_once_, [this] {
    const auto deadline =
        std::chrono::steady_clock::now() + std::chrono::seconds(2);
    CloseAllLinks(*dispatcher_);
    env_.Shutdown();
    cache_.DisconnectAll();
    ssh_.StopAll(absl::Now() +
                 absl::FromChrono(deadline - std::chrono::steady_clock::now()));
    uploader_.ReleaseIdleMemory();
    data_.ReleaseIdleMemory();
    if (!embedded_) return;
    // Destroying the worker waits for its kernels, and one inside a library
    // cannot be interrupted. On a thread of its own, that cannot hold up
    // Close().
    embedded_worker_stopped_ = std::async(
        [worker = std::move(embedded_worker_)]() mutable { worker.reset(); });
    embedded_worker_stopped_.wait_until(deadline);
  });
}

}  // namespace farhand::internal
