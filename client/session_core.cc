#include "client/session_core.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <limits>
#include <utility>

#include "base/allocation.h"
#include "base/deadline_scope.h"
#include "base/errors.h"
#include "base/version.h"
#include "client/client_credentials.h"

namespace farhand::internal {
namespace {

// Of fetched tensors that the program has dropped, for the next fetch.
constexpr int64_t kIdleFetchBytes = 256 << 20;

v1::Hello CommonHello(const Credentials& credentials) {
  std::array<char, 256> host = {};
  gethostname(host.data(), host.size() - 1);
  v1::Hello hello;
  hello.set_min_version(kMinProtocolVersion);
  hello.set_max_version(kMaxProtocolVersion);
  hello.set_release(kRelease);
  hello.set_client(absl::StrCat(program_invocation_short_name, " on ",
                                host.data(), ", pid ", getpid())
                       .substr(0, kMaxNameBytes));
  hello.set_peer_roots(credentials.roots);
  return hello;
}

WorkerStats StatsOf(const v1::Stats& counts) {
  const auto count = [](uint64_t value) { return static_cast<int64_t>(value); };
  return {.handles = count(counts.handles()),
          .bytes_in_use = count(counts.bytes_in_use()),
          .ops_executed = count(counts.ops_executed()),
          .bytes_from_clients = count(counts.bytes_from_clients()),
          .bytes_to_clients = count(counts.bytes_to_clients()),
          .bytes_from_peers = count(counts.bytes_from_peers()),
          .bytes_to_peers = count(counts.bytes_to_peers()),
          .cpu_fallbacks = count(counts.cpu_fallbacks())};
}

}  // namespace

SessionCore::SessionCore(const ClusterSpec& cluster,
                         GrpcWorkerCache::Options cache)
    : local_worker_(cache.local_worker),
      embedded_(local_worker_ != nullptr),
      credentials_(cache.channels.credentials),
      cache_(env_, cluster, std::move(cache)),
      fetch_allocator_(new HostAllocator(kIdleFetchBytes)),
      fetch_memory_(std::make_shared<MemoryPool>(
          std::unique_ptr<Allocator>(fetch_allocator_),
          std::numeric_limits<int64_t>::max())),
      dispatcher_(std::make_shared<Dispatcher>(
          CommonHello(credentials_), env_.queues().front(), env_.callbacks())),
      members_(&history_.emplace_back()) {}

absl::StatusOr<Session> SessionCore::Connect(const ClusterSpec& cluster,
                                             const ConnectOptions& options,
                                             GrpcWorkerCache::Options cache) {
  FARHAND_ASSIGN_OR_RETURN(cache.channels.credentials,
                           LoadCredentials(options));
  using CorePtr = std::shared_ptr<SessionCore>;
  FARHAND_ASSIGN_OR_RETURN(
      CorePtr core, CatchRefusal([&]() -> absl::StatusOr<CorePtr> {
        return CorePtr(new SessionCore(cluster, std::move(cache)));
      }));
  const std::vector<std::string> names = core->cache_.ListWorkers();
  if (names.empty()) return Invalid("no workers were given");
  FARHAND_RETURN_IF_ERROR(
      core->Join(names, DeadlineAfter(options.timeout)).status());
  return Session(std::move(core));
}

SessionCore::~SessionCore() { Close(); }

void SessionCore::Close() {
  std::call_once(close_once_, [this] {
    const auto deadline =
        std::chrono::steady_clock::now() + std::chrono::seconds(2);
    dispatcher_->Close();
    env_.Shutdown();
    cache_.DisconnectAll();
    fetch_allocator_->StopKeeping();
    if (!embedded_) return;
    // The worker's end waits for its kernels, and a library's cannot be
    // interrupted.
    local_worker_stopped_ = std::async(
        [worker = std::move(local_worker_)]() mutable { worker.reset(); });
    local_worker_stopped_.wait_until(deadline);
  });
}

// ---- Members ----

absl::StatusOr<Topology> SessionCore::Join(absl::Span<const std::string> names,
                                           absl::Time deadline) {
  absl::StatusOr<Topology> joining = Topology::Discover(
      cache_, names, workers_joined_.fetch_add(static_cast<int>(names.size())),
      deadline);
  FARHAND_RETURN_IF_ERROR(dispatcher_->CheckOpen());
  if (!joining.ok()) return WithCredentialsHint(joining.status(), credentials_);
  FARHAND_RETURN_IF_ERROR(dispatcher_->AddWorkers(joining->workers, deadline));
  MutexLock lock(mu_);
  SetMembers(topology().With(*joining));
  return joining;
}

absl::StatusOr<std::vector<Device>> SessionCore::AddWorker(
    const std::string& address, const std::string& job, absl::Time deadline) {
  FARHAND_ASSIGN_OR_RETURN(const std::string name,
                           cache_.AddWorker(job, address));
  const absl::StatusOr<Topology> joined = Join({name}, deadline);
  if (!joined.ok()) {
    cache_.RemoveWorker(name);
    return joined.status();
  }
  return WrapAll(joined->devices);
}

absl::Status SessionCore::RemoveWorker(const Device& device,
                                       absl::Time deadline) {
  const DeadlineScope scope(deadline);
  WorkerPtr worker;
  {
    MutexLock lock(mu_);
    FARHAND_ASSIGN_OR_RETURN(const DeviceInfo* const found, Resolve(device));
    if (topology().workers.size() == 1) {
      return absl::FailedPreconditionError(
          "a session needs a worker; add another first, or close it");
    }
    worker = *std::ranges::find(topology().workers, found->worker,
                                &WorkerInfo::index);
    SetMembers(topology().Without(worker->index));
  }
  // So that what is on its way to other workers gets there.
  if (dispatcher_->HasLiveLink(*worker)) {
    if (const auto finished = dispatcher_->AskForStats(*worker); finished.ok())
      (*finished)->Wait(deadline).IgnoreError();
  }
  dispatcher_->RemoveWorkers(
      {worker}, absl::FailedPreconditionError(worker->label() +
                                              " was removed from the session"));
  cache_.RemoveWorker(worker->name);
  return absl::OkStatus();
}

void SessionCore::SetMembers(Topology topology) {
  std::vector<Device> devices = WrapAll(topology.devices);
  members_ = &history_.emplace_back(std::move(topology), std::move(devices));
}

std::vector<Device> SessionCore::WrapAll(absl::Span<const DevicePtr> devices) {
  std::vector<Device> wrapped;
  wrapped.reserve(devices.size());
  for (const DevicePtr& device : devices) wrapped.push_back(Wrap(*device));
  return wrapped;
}

absl::StatusOr<const DeviceInfo*> SessionCore::Resolve(
    const Device& device) const {
  for (const Device& member : devices()) {
    if (member.info_ == device.info_ || member == device)
      return member.info_.get();
  }
  if (device.info_ == nullptr)
    return Invalid("the Device is empty; get one from the Session");
  return Invalid(device.info_->label(), " is not a device of this session");
}

std::vector<WorkerStats> SessionCore::Stats(absl::Time deadline) {
  const std::vector<WorkerPtr>& workers = topology().workers;
  std::vector<absl::StatusOr<AnswerPtr>> answers;
  answers.reserve(workers.size());
  for (const WorkerPtr& worker : workers)
    answers.push_back(dispatcher_->AskForStats(*worker));

  std::vector<WorkerStats> all(workers.size());
  for (size_t i = 0; i < workers.size(); ++i) {
    const absl::Status status =
        answers[i].ok() ? (*answers[i])->Wait(deadline) : answers[i].status();
    if (status.ok()) all[i] = StatsOf((*answers[i])->result()->stats());
    all[i].address = workers[i]->address;
    all[i].status = status;
  }
  return all;
}

// ---- Tensors ----

Tensor SessionCore::Refused(absl::Status error) {
  Tensor tensor;
  tensor.handle_ = TensorHandle::Failed(HandleId(0), std::move(error));
  return tensor;
}

Tensor SessionCore::MakeTensor(const DeviceInfo& device,
                               absl::StatusOr<HandlePtr> handle,
                               const TensorSpec& spec) {
  Tensor tensor;
  tensor.session_ = shared_from_this();
  tensor.device_ = &device;
  if (handle.ok()) {
    tensor.handle_ = *std::move(handle);
  } else {
    tensor.handle_ = std::make_shared<TensorHandle>(HandleId(0), spec,
                                                    std::make_shared<Place>());
    tensor.handle_->Fail(handle.status());
  }
  return tensor;
}

}  // namespace farhand::internal
