#ifndef FARHAND_TESTS_SUPPORT_CLUSTER_H_
#define FARHAND_TESTS_SUPPORT_CLUSTER_H_

#include <sys/types.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "client/daemon.h"
#include "client/farhand.h"
#include "tests/support/tensors.h"  // IWYU pragma: export

namespace farhand::internal {

inline constexpr const char* kWorkerProgram = "tools/farhand-worker";

// Whether this test's workers have fake GPUs; see also_on_fake_gpu in cc.bzl.
bool OnFakeGpu();

// Real daemons on loopback, and a session with them. At the end, each daemon
// that was not killed must stop cleanly, which it does not after a sanitizer's
// report.
class Cluster {
 public:
  explicit Cluster(int workers, const std::vector<std::string>& flags = {});
  // Each worker with flags of its own.
  explicit Cluster(const std::vector<std::vector<std::string>>& flags);
  ~Cluster();

  const Session& session() const { return session_; }
  Session NewSession() const;

  // Its first GPU if it has one, else its CPU.
  Device device(int worker) const;
  const std::string& address(int worker) const {
    return daemons_[worker].address;
  }
  pid_t pid(int worker) const { return daemons_[worker].process->pid(); }
  WorkerStats stats(int worker) const {
    return session().Stats(kPatience)[worker];
  }

  // `bytes` of float32 ones.
  Tensor Ones(int64_t bytes, int worker) const {
    return session().Fill({bytes / 4}, 1, DType::kFloat32, device(worker));
  }

  // Each returns once it has taken effect.
  void Freeze(int worker) const;
  void Thaw(int worker) const;
  void Kill(int worker);

 private:
  const std::vector<Daemon> daemons_;
  std::set<int> killed_;
  const Session session_;
};

int64_t ResidentBytes(pid_t pid);

}  // namespace farhand::internal

#endif  // FARHAND_TESTS_SUPPORT_CLUSTER_H_
