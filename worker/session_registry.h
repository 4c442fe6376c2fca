#ifndef FARHAND_WORKER_SESSION_REGISTRY_H_
#define FARHAND_WORKER_SESSION_REGISTRY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "worker/worker_session.h"

namespace farhand::internal {

// From the kernel's generator, so that it cannot be guessed.
uint64_t SecureRandom();

// A worker's sessions, by id. Thread-safe. Calls hold it through a shared_ptr,
// since they may outlive the worker; after CloseAll() it refuses them.
class SessionRegistry : public std::enable_shared_from_this<SessionRegistry> {
 public:
  explicit SessionRegistry(const WorkerState& worker)
      : worker_(worker), incarnation_(worker.incarnation) {}

  // Agrees on a version, makes a session and welcomes the client.
  absl::StatusOr<std::shared_ptr<WorkerSession>> Open(
      const v1::Hello& hello, SinkPtr<v1::RunResponse> responses)
      ABSL_LOCKS_EXCLUDED(mu_);

  absl::StatusOr<std::shared_ptr<WorkerSession>> Find(
      const v1::SessionRef& session) const ABSL_LOCKS_EXCLUDED(mu_);

  std::vector<std::shared_ptr<WorkerSession>> All() const
      ABSL_LOCKS_EXCLUDED(mu_);

  // Blocks until every session has drained.
  void CloseAll() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Remove(const std::string& id) ABSL_LOCKS_EXCLUDED(mu_);

  const WorkerState& worker_;  // Valid until CloseAll() returns.
  const uint64_t incarnation_;

  mutable Mutex mu_;
  CondVar removed_;
  absl::flat_hash_map<std::string, std::shared_ptr<WorkerSession>> sessions_
      ABSL_GUARDED_BY(mu_);
  bool closed_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SESSION_REGISTRY_H_
