#ifndef FARHAND_WORKER_CONTEXT_OPTIONS_H_
#define FARHAND_WORKER_CONTEXT_OPTIONS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/time/time.h"
#include "base/future.h"
#include "device/device_resources_manager.h"
#include "ops/custom_op.h"
#include "proto/protocol.h"
#include "worker/context/torch_options.h"
#include "worker_cache/cluster/credentials.h"

namespace farhand::internal {

// The settings of a worker, whether it is a daemon or embedded in a client.
struct WorkerOptions {
  // The address at which other workers reach this one. If empty, they use the
  // address that the session's client dialled.
  std::string advertised_address;
  // The folder that clients may load files from and save files to. If empty,
  // the worker refuses both.
  std::string data_dir;
  // The custom ops must outlive the worker.
  absl::Span<const CustomOp> custom_ops;
  // The number of threads for CPU kernels. The callback pool gets as many
  // again. 0 chooses both from the number of cores.
  int threads = 0;
  DeviceOptions devices;
  // Set if the process is a daemon: it does nothing else, and never forks.
  bool owns_process = false;
  // How long the worker keeps a session whose client has gone silent. With 0, a
  // session lasts exactly as long as its op stream.
  absl::Duration lease = kDefaultLease;
  int64_t max_sessions = 1024;
  // The most handles in each session, and the most published names in all.
  int64_t max_handles = int64_t{1} << 24;
  // What the worker presents to its peers, and as a server to its clients.
  Credentials credentials;
  TorchOptions torch;
  // If set, called on any thread for each op that succeeds, with the time from
  // the op's arrival to its end.
  std::function<void(double seconds)> observe_op;
  // The worker resolves this with the error if a GPU has a fatal one.
  std::shared_ptr<Completion> gpu_fault = std::make_shared<Completion>();
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CONTEXT_OPTIONS_H_
