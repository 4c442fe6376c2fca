#ifndef FARHAND_TESTS_SUPPORT_CLUSTER_H_
#define FARHAND_TESTS_SUPPORT_CLUSTER_H_

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "client/daemon/daemon.h"
#include "client/farhand.h"
#include "tests/support/proxy.h"    // IWYU pragma: export
#include "tests/support/tensors.h"  // IWYU pragma: export

namespace farhand::internal {

inline constexpr const char* kWorkerProgram = "tools/farhand-worker";

// For tests that must see a lease run out.
inline constexpr absl::Duration kShortLease = absl::Seconds(kSanitized ? 2 : 1);
std::string ShortLeaseFlag();

// Whether this test's workers have fake GPUs; see also_on_fake_gpu in cc.bzl.
bool OnFakeGpu();

struct WorkerSpec {
  std::vector<std::string> flags;
  // Puts one Proxy in front of it for clients, and another for peers.
  bool proxied = false;
  // A command to run it under.
  std::vector<std::string> launcher;
};

// Real daemons, on loopback unless their flags say otherwise, and a session
// with them. At the end, each daemon that was not killed must stop cleanly,
// which it does not after a sanitizer's report.
class Cluster {
 public:
  explicit Cluster(int workers, const std::vector<std::string>& flags = {});
  explicit Cluster(const std::vector<WorkerSpec>& workers,
                   const ConnectOptions& options = {});
  static Cluster Proxied(int workers,
                         const std::vector<std::string>& flags = {}) {
    return Cluster(std::vector(workers, WorkerSpec{flags, /*proxied=*/true}));
  }
  ~Cluster();

  const Session& session() const { return session_; }
  Session NewSession() const;
  // One that goes round the proxies.
  Session NewDirectSession() const;

  int size() const { return static_cast<int>(workers_.size()); }
  // Its first GPU if it has one, else its CPU.
  Device device(int worker) const;
  Device cpu(int worker) const;
  // As the session dials it.
  const std::string& address(int worker) const {
    return workers_[worker]->address;
  }
  Subprocess& process(int worker) const {
    return *workers_[worker]->daemon.process;
  }
  pid_t pid(int worker) const { return process(worker).pid(); }
  Proxy& from_clients(int worker) const { return *workers_[worker]->front; }
  Proxy& from_peers(int worker) const { return *workers_[worker]->back; }
  WorkerStats stats(int worker) const {
    return session().Stats(kPatience)[worker];
  }

  // `bytes` of float32 ones.
  Tensor Ones(int64_t bytes, int worker) const {
    return session().Fill({bytes / 4}, 1, DType::kFloat32, device(worker));
  }
  // An op that runs until it is cancelled.
  Tensor Endless(int worker) const;

  // Each returns once it has taken effect.
  void Freeze(int worker) const;
  void Thaw(int worker) const;
  void Kill(int worker);
  void Stop(int worker);
  // After either of the last two, on the same port.
  void Restart(int worker, const std::vector<std::string>& more_flags = {});

 private:
  struct Worker {
    ReservedPort port;
    std::unique_ptr<Proxy> front;
    std::unique_ptr<Proxy> back;
    std::vector<std::string> command;
    Daemon daemon;
    std::string address;
    bool running = true;
  };

  static std::vector<std::unique_ptr<Worker>> StartAll(
      const std::vector<WorkerSpec>& specs);
  Session SessionWith(std::string (*address_of)(const Worker&)) const;

  const std::vector<std::unique_ptr<Worker>> workers_;
  const ConnectOptions options_;
  const Session session_;
};

int64_t ResidentBytes(pid_t pid);

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_SUPPORT_CLUSTER_H_
