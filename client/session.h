#ifndef FARHAND_CLIENT_SESSION_H_
#define FARHAND_CLIENT_SESSION_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "client/tensor.h"
#include "worker_cache/job.h"

namespace farhand {

// Counts for a whole worker, across its sessions. Bytes are those of elements
// alone.
struct WorkerStats {
  std::string address;
  absl::Status status;  // If it is not OK, the counts are 0.
  int64_t handles = 0;
  int64_t bytes_in_use = 0;  // Pooled memory is left out.
  int64_t ops_executed = 0;
  int64_t bytes_from_clients = 0;
  int64_t bytes_to_clients = 0;
  int64_t bytes_from_peers = 0;
  int64_t bytes_to_peers = 0;
  int64_t cpu_fallbacks = 0;  // Ops for a GPU that had no kernel there.
};

struct AddWorkerOptions {
  std::string job = "worker";
  // How long to keep trying if it is not up yet.
  absl::Duration timeout = absl::Seconds(10);
};

struct PublishedTensor {
  std::string name;
  DType dtype;
  Shape shape;
  Device device;
};

using NamedTensors = std::map<std::string, Tensor>;

struct LoadOptions {
  // The tensors to read, which must be there. By default, all.
  std::optional<std::vector<std::string>> keys;
  absl::Duration timeout = absl::InfiniteDuration();
  // Reads only this part of each tensor's first axis. The step must be
  // positive, and no tensor that is read may have rank 0.
  std::optional<Range> rows;
};

// A connection to some workers, and the scope of the tensors made through it.
// Copies share it. It closes once they and its tensors are all gone.
// Thread-safe.
//
// A call that takes no timeout waits only while a worker has too much of this
// session's work unfinished. No wait for a silent worker outlasts its lease.
class Session {
 public:
  // It has no moved-from state: a move copies.
  Session(const Session&) = default;
  Session& operator=(const Session&) = default;

  // The GPUs and then the CPUs, each worker by worker, as of now. Never empty.
  // The list lasts as long as the session, and does not change.
  const std::vector<Device>& devices() const;

  // The first device that has every part of a name such as
  // "/job:worker/task:1/device:CPU:0" or "/task:1/cpu:0".
  absl::StatusOr<Device> FindDevice(std::string_view name) const;

  // Makes the worker at `address` the next task of its job, and returns its
  // devices. No task id is used twice.
  absl::StatusOr<std::vector<Device>> AddWorker(
      const std::string& address, const AddWorkerOptions& options = {}) const;

  // Takes the worker that has `device` out of the session; its tensors fail. It
  // first waits up to `timeout` for what was issued there, so that copies to
  // other workers arrive. The last worker cannot be removed.
  absl::Status RemoveWorker(
      const Device& device,
      absl::Duration timeout = absl::InfiniteDuration()) const;

  // Up to 16 MiB is copied and sent in the background, while the session has
  // under 64 MiB of such copies. Anything else is sent from where it lies, and
  // the call returns once the worker has it. It also waits like that if there
  // is a `timeout` and the tensor has more than 64 KiB.
  Tensor Upload(const HostTensor& tensor, const Device& device,
                absl::Duration timeout = absl::InfiniteDuration()) const;

  Tensor Fill(Shape shape, Scalar value, DType dtype,
              const Device& device) const;

  // Issues any op by name, and returns its outputs. Without a `device` it runs
  // where its inputs put it; see ops.h. For a custom op, the first call with
  // these attributes, dtypes and shapes waits for the worker to apply its rule.
  absl::StatusOr<std::vector<Tensor>> Call(
      std::string_view op, absl::Span<const Operand> inputs,
      const Attrs& attrs = {}, const Device& device = Device()) const;

  // ---- Names, which every session with the worker sees. They are UTF-8 of 1
  // to 4,096 bytes, and last until they are removed or the worker stops ----

  // Returns once the tensor is ready and the name is visible. It stays where it
  // is, and replaces an older value on any of this session's workers.
  absl::Status Publish(std::string_view name, const Tensor& tensor,
                       absl::Duration timeout = absl::InfiniteDuration()) const;

  // Shares the tensor's memory, and keeps this value whatever becomes of the
  // name. NotFound if no worker has it.
  absl::StatusOr<Tensor> Lookup(
      std::string_view name,
      absl::Duration timeout = absl::InfiniteDuration()) const;

  // Likewise NotFound. The memory is freed with the last handle.
  absl::Status Unpublish(
      std::string_view name,
      absl::Duration timeout = absl::InfiniteDuration()) const;

  // In order of name.
  absl::StatusOr<std::vector<PublishedTensor>> Names(
      absl::Duration timeout = absl::InfiniteDuration()) const;

  // ---- Files on a worker, by paths within its --data_dir. Each call returns
  // once the worker has finished, and no element passes through the client ----

  absl::StatusOr<Tensor> LoadNpy(
      std::string_view path, const Device& device,
      absl::Duration timeout = absl::InfiniteDuration()) const;
  // Reads only `rows`, as LoadOptions::rows does.
  absl::StatusOr<Tensor> LoadNpyRows(
      std::string_view path, const Device& device, const Range& rows,
      absl::Duration timeout = absl::InfiniteDuration()) const;
  // A file whose name matches "*index*.json" is the index of a sharded Hugging
  // Face checkpoint. Only the shards that hold the chosen keys need to be
  // there.
  absl::StatusOr<NamedTensors> LoadSafetensors(
      std::string_view path, const Device& device,
      const LoadOptions& options = {}) const;

  // On the worker of the tensor, or of the first by name. The file is replaced
  // in one step: whatever happens, it is the old or the new, and whole.
  absl::Status SaveNpy(std::string_view path, const Tensor& tensor,
                       absl::Duration timeout = absl::InfiniteDuration()) const;
  absl::Status SaveSafetensors(
      std::string_view path, const NamedTensors& tensors,
      absl::Duration timeout = absl::InfiniteDuration()) const;

  // One entry for each worker. Waits for all that this session has issued.
  std::vector<WorkerStats> Stats(
      absl::Duration timeout = absl::InfiniteDuration()) const;

  // Frees the session's tensors, and fails every wait and all later use. Takes
  // at most two seconds, even if a worker is dead.
  void Close() const;

 private:
  friend class internal::TensorAccess;

  explicit Session(std::shared_ptr<internal::SessionCore> core)
      : core_(std::move(core)) {}

  std::shared_ptr<internal::SessionCore> core_;
};

struct ConnectOptions {
  // How long to keep trying workers that are not up yet.
  absl::Duration timeout = absl::Seconds(10);

  // Each of these that is not set comes from the environment variable
  // FARHAND_ + its name in capitals. An empty one is not used.

  // The workers' bearer token, or else a file that has it.
  std::optional<std::string> token;
  std::optional<std::string> token_file;
  // PEM files. The first turns TLS on, and has the certificates by which to
  // trust the workers. The others are for workers that ask for a certificate.
  std::optional<std::string> tls_ca;
  std::optional<std::string> tls_cert;
  std::optional<std::string> tls_key;
};

// The workers become job "worker", tasks 0, 1 and so on. An address is
// HOST:PORT, with an IPv6 host in brackets; the default port is 7070. For the
// address ssh://[USER@]HOST[:PORT][?FLAG=VALUE&...], the session starts a
// worker of its own on that host, and stops it when it closes.
absl::StatusOr<Session> Connect(const std::vector<std::string>& addresses,
                                const ConnectOptions& options = {});

// Connects to the workers that FARHAND_WORKERS lists, else those of TF_CONFIG,
// else one on each node of the Slurm allocation. NotFound if none of them is
// set.
absl::StatusOr<Session> ConnectFromEnvironment(
    const ConnectOptions& options = {});

// For several jobs, or task ids of your own.
absl::StatusOr<Session> ConnectJobs(const std::vector<Job>& jobs,
                                    const ConnectOptions& options = {});

}  // namespace farhand

#endif  // FARHAND_CLIENT_SESSION_H_
