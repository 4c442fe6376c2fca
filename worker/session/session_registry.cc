#include "worker/session/session_registry.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/log/check.h"
#include "absl/time/clock.h"
#include "base/errors.h"
#include "base/version.h"

namespace farhand::internal {
namespace {

constexpr std::string_view kStopped = "the worker was stopped or restarted";

absl::StatusOr<uint32_t> CheckHello(const v1::Hello& hello) {
  const uint32_t version = std::min(hello.max_version(), kMaxProtocolVersion);
  if (version < std::max(hello.min_version(), kMinProtocolVersion)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the client, Farhand ", Quote(hello.release()),
        ", speaks protocol versions ", hello.min_version(), " to ",
        hello.max_version(), ", but the worker, Farhand ", kRelease,
        ", speaks ", kMinProtocolVersion, " to ", kMaxProtocolVersion));
  }
  if (std::max({hello.release().size(), hello.task_name().size(),
                hello.address().size(), hello.client().size(),
                hello.torch_secret().size()}) > kMaxNameBytes) {
    return Invalid("a name in the hello is over ", kMaxNameBytes,
                   " bytes long");
  }
  if (hello.peer_roots().size() > kMaxRootsBytes) {
    return Invalid("the certificates in the hello are over ",
                   FormatBytes(kMaxRootsBytes), " long");
  }
  return version;
}

}  // namespace

uint64_t SecureRandom() {
  uint64_t value = 0;
  PCHECK(getentropy(&value, sizeof(value)) == 0);
  return value;
}

void SessionRegistry::TickOn(const std::shared_ptr<PolledQueue>& queue) {
  const absl::Duration lease = absl::Milliseconds(description_.lease_ms());
  if (lease == absl::ZeroDuration()) return;
  queue->RunAt(absl::Now() + lease / kTicksInLease,
               [weak = weak_from_this(), queue](bool fired) {
                 const auto self = weak.lock();
                 if (!fired || self == nullptr) return;
                 self->TickOn(queue);
                 for (const SessionPtr& session : self->All()) session->Tick();
               });
}

absl::StatusOr<SessionRegistry::SessionPtr> SessionRegistry::Open(
    const v1::Hello& hello, ReplyStream stream) {
  if (const auto abandoned = Find(hello.abandoned()); abandoned.ok())
    (*abandoned)->Evict("its client has given the session up");
  v1::Welcome welcome;
  absl::StatusOr<SessionPtr> session;
  {
    MutexLock lock(mu_);
    if (closed_) return absl::AbortedError(kStopped);
    session = Admit(hello, welcome);
    if (!session.ok() && !absl::IsAborted(session.status()))
      worker_.counters->Count(ErrorKind::kProtocol);
  }
  if (session.ok()) {
    (*session)->Connect(std::move(stream), hello.epoch(),
                        hello.replies_received(), std::move(welcome));
  }
  return session;
}

absl::StatusOr<SessionRegistry::SessionPtr> SessionRegistry::Admit(
    const v1::Hello& hello, v1::Welcome& welcome) {
  FARHAND_ASSIGN_OR_RETURN(const uint32_t version, CheckHello(hello));
  welcome.set_version(version);
  *welcome.mutable_worker() = description_;
  welcome.set_window_ops(kWindow.ops);
  welcome.set_window_bytes(kWindow.bytes);
  welcome.set_max_handles(worker_.options.max_handles);
  if (const absl::Status torch =
          CheckTorchAllowed(worker_.options.torch, hello);
      !torch.ok())
    EncodeError(torch, welcome.mutable_no_torch());

  if (hello.has_resume()) {
    *welcome.mutable_session() = hello.resume();
    // The client has this long list, and the connection may not last.
    welcome.mutable_worker()->clear_ops();
    absl::StatusOr<SessionPtr> session = Lookup(hello.resume());
    if (session.ok()) return session;
    return absl::AbortedError(hello.resume().incarnation() !=
                                      description_.incarnation()
                                  ? "the worker has restarted"
                                  : "the session's lease expired");
  }
  if (std::ssize(sessions_) >= worker_.options.max_sessions) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the worker has its limit of ", worker_.options.max_sessions,
        " sessions; close some or raise --max_sessions"));
  }
  const std::array<uint64_t, 2> bits = {SecureRandom(), SecureRandom()};
  const std::string id(reinterpret_cast<const char*>(bits.data()),
                       sizeof(bits));
  welcome.mutable_session()->set_session(id);
  welcome.mutable_session()->set_incarnation(description_.incarnation());
  return sessions_[id] = WorkerSession::Create(
             worker_, hello, ++sessions_opened_,
             [self = shared_from_this(), id] { self->Remove(id); });
}

absl::StatusOr<SessionRegistry::SessionPtr> SessionRegistry::Find(
    const v1::SessionRef& session) const {
  ReaderMutexLock lock(mu_);
  return Lookup(session);
}

absl::StatusOr<SessionRegistry::SessionPtr> SessionRegistry::Lookup(
    const v1::SessionRef& session) const {
  if (session.incarnation() != description_.incarnation()) {
    return absl::UnavailableError(
        "the worker has restarted, or this address leads to another worker");
  }
  const auto found = sessions_.find(session.session());
  if (found == sessions_.end())
    return absl::UnavailableError("the worker has no such session");
  return found->second;
}

std::vector<SessionRegistry::SessionPtr> SessionRegistry::All() const {
  std::vector<SessionPtr> all;
  ReaderMutexLock lock(mu_);
  all.reserve(sessions_.size());
  for (const auto& [id, session] : sessions_) all.push_back(session);
  return all;
}

void SessionRegistry::EvictAll() {
  {
    MutexLock lock(mu_);
    closed_ = true;
  }
  for (const SessionPtr& session : All()) session->Evict(kStopped);
}

void SessionRegistry::AwaitEmpty() {
  MutexLock lock(mu_);
  while (!sessions_.empty()) removed_.Wait(mu_);
}

void SessionRegistry::Remove(const std::string& id) {
  // Erasing does not destroy the session under the lock: this runs in one of
  // the session's turns, which holds another reference.
  MutexLock lock(mu_);
  sessions_.erase(id);
  removed_.SignalAll();
}

}  // namespace farhand::internal
