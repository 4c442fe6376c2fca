#ifndef FARHAND_CLIENT_CORE_SESSION_CORE_H_
#define FARHAND_CLIENT_CORE_SESSION_CORE_H_

#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/core/data_mover.h"
#include "client/core/device_copier.h"
#include "client/core/file_client.h"
#include "client/core/membership.h"
#include "client/core/name_client.h"
#include "client/core/op_issuer.h"
#include "client/core/tensor_factory.h"
#include "client/core/torch_issuer.h"
#include "client/core/uploader.h"
#include "client/session.h"
#include "client/stream/dispatcher.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {

// What a Session and its Tensors share. It owns the session's threads and
// connections, and wires together the classes that do the work. Thread-safe.
//
// Its destructor joins those threads, so they must never hold a reference to
// it. They see only the Dispatcher.
class SessionCore : public std::enable_shared_from_this<SessionCore> {
 public:
  static absl::StatusOr<Session> Connect(
      const ClusterSpec& cluster, const ConnectOptions& options,
      GrpcWorkerCache::Options cache = {},
      std::vector<std::string> torch_secrets = {});
  ~SessionCore();

  // Gives back all threads, sockets and idle memory, even if tensors remain.
  void Close();

  // Whether the session's first worker runs inside this process.
  bool embedded() const { return embedded_; }

  const TensorFactory& tensors() const { return tensors_; }
  Dispatcher& dispatcher() const { return *dispatcher_; }
  Membership& members() { return members_; }
  OpIssuer& ops() { return ops_; }
  Uploader& uploader() { return uploader_; }
  DataMover& data() { return data_; }
  NameClient& names() { return names_; }
  FileClient& files() { return files_; }
  const TorchIssuer& torch() const { return torch_; }

 private:
  SessionCore(const ClusterSpec& cluster, const GrpcWorkerCache::Options& cache,
              std::vector<std::string> torch_secrets);

  // An embedded worker must not be destroyed on a thread of `env_`, so this
  // reference keeps it until Close() has stopped those threads.
  std::shared_ptr<WorkerInterface> embedded_worker_;
  std::future<void> embedded_worker_stopped_;  // Its destructor waits.
  const bool embedded_;
  std::once_flag close_once_;

  GrpcWorkerEnv env_;
  GrpcWorkerCache cache_;
  SshWorkers ssh_{cache_};
  const std::shared_ptr<Dispatcher> dispatcher_;

  // Each of these uses only the ones before it.
  const TensorFactory tensors_{*this};
  Membership members_;
  const DeviceCopier copier_{*dispatcher_, tensors_};
  OpIssuer ops_{*dispatcher_, members_, tensors_, copier_};
  Uploader uploader_{*dispatcher_, members_, tensors_};
  DataMover data_{*dispatcher_, members_, tensors_, copier_, ops_};
  NameClient names_{*dispatcher_, members_, tensors_, ops_};
  FileClient files_{*dispatcher_, members_, tensors_, copier_, ops_, data_};
  const TorchIssuer torch_{*dispatcher_, tensors_};
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_SESSION_CORE_H_
