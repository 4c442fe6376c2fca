#include "client/session_core.h"

#include <limits>
#include <utility>

#include "base/errors.h"
#include "device/cpu/host_allocator.h"

namespace farhand::internal {
namespace {

// Of fetched tensors that the program has dropped, for the next fetch.
constexpr int64_t kIdleFetchBytes = 256 << 20;

}  // namespace

SessionCore::SessionCore(ClusterSpec cluster, GrpcWorkerCache::Options cache)
    : local_worker_(cache.local_worker),
      cache_(env_, std::move(cluster), std::move(cache)),
      fetch_memory_(std::make_shared<MemoryPool>(
          std::make_unique<HostAllocator>(kIdleFetchBytes),
          std::numeric_limits<int64_t>::max())) {}

absl::StatusOr<Session> SessionCore::Connect(ClusterSpec cluster,
                                             GrpcWorkerCache::Options cache,
                                             const ConnectOptions& options) {
  const absl::Time deadline = DeadlineAfter(options.timeout);
  std::shared_ptr<SessionCore> core(
      new SessionCore(std::move(cluster), std::move(cache)));
  FARHAND_ASSIGN_OR_RETURN(core->topology_,
                           Topology::Discover(core->cache_, deadline));
  FARHAND_ASSIGN_OR_RETURN(core->dispatcher_,
                           Dispatcher::Open(core->topology_.workers,
                                            core->env_.callbacks(), deadline));
  for (const DevicePtr& device : core->topology_.devices)
    core->devices_.push_back(Wrap(device));
  return Session(std::move(core));
}

SessionCore::~SessionCore() { Close(); }

void SessionCore::Close() {
  if (dispatcher_ != nullptr) dispatcher_->Close();
}

std::vector<WorkerStats> SessionCore::Stats(absl::Time deadline) {
  std::vector<AnswerPtr> answers(topology_.workers.size());
  for (int worker = 0; worker < std::ssize(answers); ++worker)
    answers[worker] = dispatcher_->AskForStats(worker);

  std::vector<WorkerStats> all;
  for (int worker = 0; worker < std::ssize(answers); ++worker) {
    WorkerStats& stats = all.emplace_back(WorkerStats{
        topology_.workers[worker].address, answers[worker]->Wait(deadline)});
    if (!stats.status.ok()) continue;
    const v1::Stats& counts = answers[worker]->result()->stats();
    stats.handles = static_cast<int64_t>(counts.handles());
    stats.bytes_in_use = static_cast<int64_t>(counts.bytes_in_use());
    stats.ops_executed = static_cast<int64_t>(counts.ops_executed());
    stats.bytes_from_clients =
        static_cast<int64_t>(counts.bytes_from_clients());
    stats.bytes_to_clients = static_cast<int64_t>(counts.bytes_to_clients());
    stats.bytes_from_peers = static_cast<int64_t>(counts.bytes_from_peers());
    stats.bytes_to_peers = static_cast<int64_t>(counts.bytes_to_peers());
    stats.cpu_fallbacks = static_cast<int64_t>(counts.cpu_fallbacks());
  }
  return all;
}

absl::StatusOr<const DevicePtr*> SessionCore::Resolve(
    const Device& device) const {
  for (size_t i = 0; i < devices_.size(); ++i) {
    if (devices_[i].info_ == device.info_ || devices_[i] == device)
      return &topology_.devices[i];
  }
  if (device.info_ == nullptr)
    return Invalid("the Device is empty; get one from the Session");
  return Invalid(device.info_->label(), " is not a device of this session");
}

Tensor SessionCore::Refused(absl::Status error) {
  Tensor tensor;
  tensor.handle_ = TensorHandle::Failed(HandleId(0), std::move(error));
  return tensor;
}

Tensor SessionCore::MakeTensor(const DevicePtr& device,
                               absl::StatusOr<HandlePtr> handle,
                               const TensorSpec& spec) {
  Tensor tensor;
  tensor.session_ = shared_from_this();
  tensor.device_ = &device;
  if (handle.ok()) {
    tensor.handle_ = *std::move(handle);
  } else {
    tensor.handle_ =
        std::make_shared<TensorHandle>(HandleId(0), spec, device->place);
    tensor.handle_->Fail(handle.status());
  }
  return tensor;
}

}  // namespace farhand::internal
