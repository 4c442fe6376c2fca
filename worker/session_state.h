// What the parts of a worker, and of one of its sessions, share.

#ifndef FARHAND_WORKER_SESSION_STATE_H_
#define FARHAND_WORKER_SESSION_STATE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "base/status_macros.h"
#include "base/thread_pool.h"
#include "device/device_resources_manager.h"
#include "kernels/kernel.h"
#include "remote_mgr/remote_mgr.h"
#include "worker/counters.h"
#include "worker/data_folder.h"
#include "worker/execution/executor.h"
#include "worker/name_table.h"
#include "worker/op_catalog.h"
#include "worker/options.h"
#include "worker/replier.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {

// The rest are GPUs.
inline constexpr uint32_t kCpuDevice = 0;

// Thread-safe. It lasts until every session has drained.
struct WorkerState {
  const WorkerOptions options;
  const uint64_t incarnation;
  DeviceResourcesManager& devices;
  const KernelTable* const gpu_kernels;
  const OpCatalog ops;
  NameTable& names;
  DataFolder* const data;  // Null if it has none.
  GrpcWorkerCache& peers;
  const std::shared_ptr<ThreadPool> callbacks;
  const std::shared_ptr<PolledQueue> timers;
  Counters* const counters;
  const std::function<v1::Stats()> stats;
};

// A device as one session's client names it.
struct SessionDevice {
  PlacePtr place;
  std::string short_name;  // "CPU:0"
  std::string label;       // "/job:worker/task:1/device:CPU:0 (host:7070)"
  Copier* copier;          // Null for the CPU.
};

// Belongs to the session's strand, but for the constants.
struct SessionState {
  // OK unless `device` is a GPU and there has been a fatal error.
  absl::Status Fault(uint64_t device) const {
    return device != kCpuDevice && worker.options.gpu_fault->resolved()
               ? worker.options.gpu_fault->result().status()
               : absl::OkStatus();
  }

  // For this thread. `device` may be any number.
  absl::StatusOr<DeviceResources*> ResourcesOf(uint64_t device) const {
    FARHAND_RETURN_IF_ERROR(Fault(device));
    return worker.devices.ForThisThread(device);
  }

  std::string PeerName(uint64_t slot) const {
    const auto name = peer_names.find(slot);
    if (name != peer_names.end()) return name->second;
    return slot == kClientSlot ? "the client" : "a lost worker";
  }

  // Tells the client unasked, so that it forgets a mirror that has failed, and
  // ends the send on the peer `source`.
  void FailCopy(TensorHandle& copy, const absl::Status& error,
                uint64_t source = kClientSlot) {
    copy.Fail(error);
    replier.Outcome(copy.id(), error, source);
  }

  // The same for a RECEIVE, COPY or ATTACH entry that gets no task.
  absl::Status RefuseCopy(uint64_t op_id, Credit credit,
                          const absl::Status& error,
                          uint64_t source = kClientSlot) {
    executor.Skip(credit);
    replier.Outcome(HandleId(op_id), error, source);
    return handles->Add(TensorHandle::Failed(HandleId(op_id), error));
  }

  // For an op whose rule could not be applied, so that nobody here knows how
  // many outputs it has. Adds the first; Find() stands in for the others.
  absl::Status RefuseOp(uint64_t op_id, const absl::Status& error) {
    constexpr size_t kMostRemembered = 1 << 16;
    if (refused_ops.size() == kMostRemembered)
      refused_ops.erase(refused_ops.begin());
    refused_ops.emplace(op_id, error);
    return handles->Add(TensorHandle::Failed(HandleId(op_id), error));
  }

  absl::StatusOr<HandlePtr> Find(HandleId id) const {
    absl::StatusOr<HandlePtr> handle = handles->Get(id);
    if (handle.ok() || id.output() == 0) return handle;
    const auto refused = refused_ops.find(id.op());
    if (refused == refused_ops.end()) return handle;
    return TensorHandle::Failed(id, refused->second);
  }

  const WorkerState& worker;
  const v1::Hello hello;  // The first.
  const std::vector<SessionDevice> devices;
  const std::shared_ptr<RemoteMgr> handles;
  // The way onto the strand from any thread. Copies may outlive the session,
  // and then drop the closure.
  const std::function<void(Closure)> enter;

  absl::flat_hash_map<uint64_t, std::string> peer_names;  // By slot.
  absl::btree_map<uint64_t, absl::Status> refused_ops;    // The latest.
  Replier replier;
  Executor executor;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_SESSION_STATE_H_
