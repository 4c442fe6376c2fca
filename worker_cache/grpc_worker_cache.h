#ifndef FARHAND_WORKER_CACHE_GRPC_WORKER_CACHE_H_
#define FARHAND_WORKER_CACHE_GRPC_WORKER_CACHE_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "worker_cache/calls/worker_interface.h"
#include "worker_cache/cluster/cluster_spec.h"
#include "worker_cache/grpc/grpc_worker_env.h"
#include "worker_cache/transport/grpc_remote_worker.h"

namespace farhand::internal {

// Stands for the address of a worker that runs in this process and has none.
inline constexpr std::string_view kEmbedded = "embedded";

// A worker's description of itself, and the names of its devices.
struct WorkerDevices {
  v1::DescribeResponse description;
  // Full names, in the order of description.devices().
  std::vector<std::string> names;
};

// Gives out the WorkerInterface for each worker that a client, or another
// worker, needs to call. Each remote worker is assigned one of the
// environment's queues, round-robin, and keeps that queue and its connections.
// Thread-safe.
class GrpcWorkerCache {
 public:
  struct Options {
    // A worker in this process, or null. Calls to `local_name`, which need not
    // be in the cluster spec, go to this worker and bypass gRPC.
    std::shared_ptr<WorkerInterface> local_worker;
    std::string local_name;
    ChannelOptions channels;
  };

  GrpcWorkerCache(GrpcWorkerEnv& env, const ClusterSpec& cluster,
                  Options options);

  // Returns names such as "/job:worker/task:0": those of `job`, or all if `job`
  // is empty.
  std::vector<std::string> ListWorkers(std::string_view job = "") const;

  // Asks the worker for its devices. `done` may destroy this cache.
  Canceller ListDevices(
      std::string_view name, absl::Time deadline,
      absl::AnyInvocable<void(absl::StatusOr<WorkerDevices>) &&> done);

  // An unknown name is an error that lists the known ones.
  absl::StatusOr<std::shared_ptr<WorkerInterface>> GetWorker(
      std::string_view name);

  // Returns a peer by its address. Workers use this, since they have no cluster
  // spec and learn of each peer from a client. A peer is cached only while
  // someone uses it, and a restarted one, which has a new `incarnation`, gets
  // fresh connections. If the cache's credentials have a certificate but no
  // roots, the peer's certificate is checked against `roots`.
  std::shared_ptr<WorkerInterface> GetWorkerAt(const Address& address,
                                               uint64_t incarnation,
                                               std::string_view roots = "")
      ABSL_LOCKS_EXCLUDED(mu_);

  // Makes `address` a task of `job`, with an id above all that the job has had,
  // and returns its name.
  absl::StatusOr<std::string> AddWorker(const std::string& job,
                                        const std::string& address)
      ABSL_LOCKS_EXCLUDED(mu_);
  // RemoveWorker() and DisconnectAll() give back the workers' sockets, even if
  // callers still hold references to those workers.
  void RemoveWorker(std::string_view name) ABSL_LOCKS_EXCLUDED(mu_);
  void DisconnectAll() ABSL_LOCKS_EXCLUDED(mu_);

  // Makes calls to a task with an SSH address go to `entrance`, with other
  // credentials than the cache's own. Until then, GetWorker() fails for it.
  void UseTunnel(const std::string& name, const Address& entrance,
                 Credentials credentials) ABSL_LOCKS_EXCLUDED(mu_);

  std::optional<ClusterSpec::Task> FindTask(std::string_view name) const
      ABSL_LOCKS_EXCLUDED(mu_);
  // The task's shown address, or kEmbedded for a local worker outside the spec.
  std::string AddressOf(std::string_view name) const;

 private:
  std::string LabelOf(std::string_view name) const;
  std::shared_ptr<WorkerInterface> NewRemote(std::string label,
                                             const Address& address,
                                             ChannelOptions options)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  GrpcWorkerEnv& env_;
  const ChannelOptions channel_options_;
  const std::string local_name_;
  const std::shared_ptr<WorkerInterface> local_;

  mutable Mutex mu_;
  std::vector<ClusterSpec::Task> cluster_ ABSL_GUARDED_BY(mu_);
  // By job: one more than its highest task id so far.
  absl::flat_hash_map<std::string, int64_t> next_task_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<std::string, std::shared_ptr<WorkerInterface>> tasks_
      ABSL_GUARDED_BY(mu_);
  // The results of GetWorkerAt(), by address, incarnation and roots.
  absl::flat_hash_map<std::tuple<std::string, uint64_t, std::string>,
                      std::weak_ptr<WorkerInterface>>
      peers_ ABSL_GUARDED_BY(mu_);
  size_t targets_dealt_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_GRPC_WORKER_CACHE_H_
