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
#include "worker_cache/cluster/credentials.h"

namespace farhand::internal {

struct WorkerOptions {
  // How peers reach it. Empty: as each client does.
  std::string advertised_address;
  // Where files are loaded from and saved to. Empty: nowhere.
  std::string data_dir;
  // They must outlive the worker.
  absl::Span<const CustomOp> custom_ops;
  // For CPU kernels, and as many for callbacks. 0 follows the cores.
  int threads = 0;
  DeviceOptions devices;
  // The process is a daemon: it does nothing else, and never forks.
  bool owns_process = false;
  // How long a session outlives its client's silence. 0: not at all.
  absl::Duration lease = kDefaultLease;
  int64_t max_sessions = 1024;
  int64_t max_handles = int64_t{1} << 24;  // In each session. Also of names.
  // What it presents to peers, and as a server to clients.
  Credentials credentials;
  // If set, it is told how long each op took from its arrival, on any thread.
  std::function<void(double seconds)> observe_op;
  // The worker fails this at a fatal GPU error.
  std::shared_ptr<Completion> gpu_fault = std::make_shared<Completion>();
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CONTEXT_OPTIONS_H_
