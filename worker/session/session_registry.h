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

// From the kernel's generator, so that it cannot be guessed.
uint64_t SecureRandom();

// A worker's sessions, by id, and the clock of their leases. Thread-safe. Calls
// hold it through a shared_ptr, since they may outlive the worker; after
// EvictAll() it refuses them.
class SessionRegistry : public std::enable_shared_from_this<SessionRegistry> {
 public:
  using SessionPtr = std::shared_ptr<WorkerSession>;

  SessionRegistry(const WorkerContext& worker, v1::DescribeResponse description)
      : worker_(worker), description_(std::move(description)) {}

  // Keeps the leases ticking for as long as both this and `queue` last.
  void TickOn(const std::shared_ptr<PolledQueue>& queue)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Agrees on a version, makes or finds the session, and attaches `stream`.
  absl::StatusOr<SessionPtr> Open(const v1::Hello& hello, ReplyStream stream)
      ABSL_LOCKS_EXCLUDED(mu_);

  absl::StatusOr<SessionPtr> Find(const v1::SessionRef& session) const
      ABSL_LOCKS_EXCLUDED(mu_);

  std::vector<SessionPtr> All() const ABSL_LOCKS_EXCLUDED(mu_);

  void EvictAll() ABSL_LOCKS_EXCLUDED(mu_);
  // Blocks until every session has drained.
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
