#ifndef FARHAND_WORKER_SESSION_SESSION_REGISTRY_H_
#define FARHAND_WORKER_SESSION_SESSION_REGISTRY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "worker/session/worker_session.h"

namespace farhand::internal {

// Returns a number from the operating system's random generator, so that it
// cannot be guessed.
uint64_t SecureRandom();

// A worker's sessions, by id, and the timer that expires their leases.
// Thread-safe. Calls hold the registry through a shared_ptr, since they may
// outlive the worker. After EvictAll() it refuses them.
class SessionRegistry : public std::enable_shared_from_this<SessionRegistry> {
 public:
  using SessionPtr = std::shared_ptr<WorkerSession>;

  SessionRegistry(const WorkerContext& worker, v1::DescribeResponse description)
      : worker_(worker), description_(std::move(description)) {}

  // Calls WorkerSession::Tick() on every session, kTicksInLease times in each
  // lease, for as long as both this registry and `queue` last.
  void TickOn(const std::shared_ptr<PolledQueue>& queue)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Agrees on a protocol version, makes a new session or finds the one that
  // `hello` resumes, and connects `stream` to it.
  absl::StatusOr<SessionPtr> Open(const v1::Hello& hello, ReplyStream stream)
      ABSL_LOCKS_EXCLUDED(mu_);

  absl::StatusOr<SessionPtr> Find(const v1::SessionRef& session) const
      ABSL_LOCKS_EXCLUDED(mu_);

  std::vector<SessionPtr> All() const ABSL_LOCKS_EXCLUDED(mu_);

  // Tells every session to close, and refuses new ones from now on.
  void EvictAll() ABSL_LOCKS_EXCLUDED(mu_);
  // Blocks until every session has closed and its last task has finished.
  void AwaitEmpty() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  // Makes or finds the session, and fills in `welcome`.
  absl::StatusOr<SessionPtr> Admit(const v1::Hello& hello, v1::Welcome& welcome)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  absl::StatusOr<SessionPtr> Lookup(const v1::SessionRef& session) const
      ABSL_SHARED_LOCKS_REQUIRED(mu_);
  void Remove(const std::string& id) ABSL_LOCKS_EXCLUDED(mu_);

  const WorkerContext& worker_;  // Valid until EvictAll().
  const v1::DescribeResponse description_;

  mutable Mutex mu_;
  CondVar removed_;
  absl::flat_hash_map<std::string, SessionPtr> sessions_ ABSL_GUARDED_BY(mu_);
  uint64_t sessions_opened_ ABSL_GUARDED_BY(mu_) = 0;
  bool closed_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SESSION_SESSION_REGISTRY_H_
