#ifndef FARHAND_CLIENT_SSH_SSH_WORKER_H_
#define FARHAND_CLIENT_SSH_SSH_WORKER_H_

#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/future.h"
#include "client/process/child_process.h"
#include "client/ssh/worker_package.h"
#include "worker_cache/cluster/address.h"
#include "worker_cache/cluster/credentials.h"
#include "worker_cache/cluster/ssh_address.h"

namespace farhand::internal {

// One run of ssh, and the worker at its other end. A thread of its own logs in,
// starts the worker, and then runs the tunnel to it. Thread-safe.
class SshWorker {
 public:
  struct Options {
    SshAddress address;
    Credentials credentials;
    // For the login. Longer if ssh can ask questions on a terminal.
    absl::Duration timeout;
    // Used only until AwaitInstalled() returns.
    std::shared_ptr<WorkerPackage> package;
  };

  static absl::StatusOr<std::unique_ptr<SshWorker>> Start(Options options);

  // Kills ssh if it is still running, which also ends the worker.
  ~SshWorker();

  // Waits until nothing more will be asked of the user or copied to the host.
  absl::Status AwaitInstalled() { return installed_.Wait(); }
  // Waits until the worker serves, and returns the address that leads to it.
  absl::StatusOr<Address> AwaitReady();

  // Tells the worker to stop, or gives up starting it. Does not wait.
  void AskToStop();
  void AwaitStop(absl::Time deadline) const { ssh_->AwaitExit(deadline); }

 private:
  SshWorker(Options options, std::unique_ptr<ChildProcess> ssh);

  void Run();
  // Follows LaunchScript(), and returns the worker's lease.
  absl::StatusOr<absl::Duration> Launch();
  absl::Status CopyArchive();
  absl::Status Say(std::string_view text);
  absl::StatusOr<std::string> Hear();
  // Words a failure of `ssh_` for the user.
  absl::Status Explain(const absl::Status& failure);

  Options options_;  // Only `thread_` uses these three.
  std::string_view step_ = "cannot log in";
  absl::Duration patience_;

  const std::unique_ptr<ChildProcess> ssh_;
  Completion installed_;
  Future<Address> ready_;
  std::thread thread_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_SSH_SSH_WORKER_H_
