#include "worker/session_registry.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/log/check.h"
#include "base/errors.h"
#include "base/version.h"

namespace farhand::internal {
namespace {

constexpr uint64_t kFirstEpoch = 1;

absl::Status ShuttingDown() {
  return absl::UnavailableError("the worker is shutting down");
}

absl::StatusOr<uint32_t> CheckHello(const v1::Hello& hello) {
  const uint32_t version = std::min(hello.max_version(), kMaxProtocolVersion);
  if (version < std::max(hello.min_version(), kMinProtocolVersion)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the client, Farhand ", Quote(hello.release()),
        ", speaks protocol versions ", hello.min_version(), " to ",
        hello.max_version(), ", but the worker, Farhand ", kRelease,
        ", speaks ", kMinProtocolVersion, " to ", kMaxProtocolVersion));
  }
  if (hello.has_resume())
    return absl::UnimplementedError("this worker does not resume sessions");
  constexpr size_t kMaxNameBytes = 300;
  if (std::max(hello.task_name().size(), hello.address().size()) >
      kMaxNameBytes) {
    return Invalid("a name in the hello is over ", kMaxNameBytes,
                   " bytes long");
  }
  return version;
}

}  // namespace

uint64_t SecureRandom() {
  uint64_t value = 0;
  PCHECK(getentropy(&value, sizeof(value)) == 0);
  return value;
}

absl::StatusOr<std::shared_ptr<WorkerSession>> SessionRegistry::Open(
    const v1::Hello& hello, SinkPtr<v1::RunResponse> responses) {
  FARHAND_ASSIGN_OR_RETURN(const uint32_t version, CheckHello(hello));
  const std::array<uint64_t, 2> bits = {SecureRandom(), SecureRandom()};
  const std::string id(reinterpret_cast<const char*>(bits.data()),
                       sizeof(bits));
  std::shared_ptr<WorkerSession> session;
  {
    MutexLock lock(mu_);
    if (closed_) return ShuttingDown();
    session = WorkerSession::Create(
        worker_, hello, std::move(responses),
        [self = shared_from_this(), id] { self->Remove(id); });
    sessions_.emplace(id, session);
  }
  v1::Welcome welcome;
  welcome.set_version(version);
  welcome.mutable_session()->set_session(id);
  welcome.mutable_session()->set_incarnation(incarnation_);
  welcome.mutable_session()->set_epoch(kFirstEpoch);
  welcome.set_window_ops(kWindow.ops);
  welcome.set_window_bytes(kWindow.bytes);
  session->Welcome(std::move(welcome));
  return session;
}

absl::StatusOr<std::shared_ptr<WorkerSession>> SessionRegistry::Find(
    const v1::SessionRef& session) const {
  if (session.incarnation() != incarnation_) {
    return absl::UnavailableError(
        "the worker has restarted, or this address leads to another worker");
  }
  ReaderMutexLock lock(mu_);
  const auto found = sessions_.find(session.session());
  if (found == sessions_.end() || session.epoch() != kFirstEpoch) {
    return absl::UnavailableError("the worker has no such session");
  }
  return found->second;
}

std::vector<std::shared_ptr<WorkerSession>> SessionRegistry::All() const {
  std::vector<std::shared_ptr<WorkerSession>> all;
  ReaderMutexLock lock(mu_);
  all.reserve(sessions_.size());
  for (const auto& [id, session] : sessions_) all.push_back(session);
  return all;
}

void SessionRegistry::CloseAll() {
  {
    MutexLock lock(mu_);
    closed_ = true;
  }
  for (const auto& session : All()) session->Close(ShuttingDown());
  MutexLock lock(mu_);
  while (!sessions_.empty()) removed_.Wait(mu_);
}

void SessionRegistry::Remove(const std::string& id) {
  // The session's own turn is running, and holds another reference.
  MutexLock lock(mu_);
  sessions_.erase(id);
  removed_.SignalAll();
}

}  // namespace farhand::internal
