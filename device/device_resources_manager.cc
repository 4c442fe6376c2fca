#include "device/device_resources_manager.h"

#include <atomic>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/memory/memory.h"
#include "base/errors.h"
#include "base/mutex.h"

namespace farhand::internal {
namespace {

absl::Status CheckRange(std::string_view setting, int64_t value, int64_t low,
                        int64_t high) {
  if (value >= low && value <= high) return absl::OkStatus();
  return Invalid(setting, " is ", value, " but must be from ", low, " to ",
                 high);
}

absl::Status Validate(const DeviceOptions& options, int64_t memory_limit) {
  constexpr int kMaxStreams = 1024;
  constexpr int64_t kMaxBytes = int64_t{1} << 60;
  constexpr int64_t kMinWorkspace = 64 << 10;
  FARHAND_RETURN_IF_ERROR(CheckRange(
      "streams_per_device", options.streams_per_device, 1, kMaxStreams));
  FARHAND_RETURN_IF_ERROR(
      CheckRange("stream_pools", options.stream_pools, 0, kMaxStreams));
  FARHAND_RETURN_IF_ERROR(
      CheckRange("streams_per_pool", options.streams_per_pool, 1, kMaxStreams));
  FARHAND_RETURN_IF_ERROR(
      CheckRange("memory_limit", memory_limit, 1, kMaxBytes));
  FARHAND_RETURN_IF_ERROR(
      CheckRange("initial_memory", options.initial_memory, 0, memory_limit));
  return CheckRange("workspace_limit", options.workspace_limit, kMinWorkspace,
                    kMaxBytes);
}

}  // namespace

// The parts of a device that all threads share.
class DeviceResourcesManager::SharedDevice {
 public:
  SharedDevice(std::unique_ptr<DeviceBackend> backend,
               const DeviceOptions& options, int64_t memory_limit)
      : backend_(std::move(backend)),
        options_(options),
        memory_limit_(memory_limit) {}

  DeviceBackend& backend() const { return *backend_; }
  int64_t memory_limit() const { return memory_limit_; }
  int64_t bytes_in_use() const {
    return has_memory_ ? memory_->bytes_in_use() : 0;
  }

  absl::StatusOr<MemoryPool*> Memory() {
    if (has_memory_) return memory_.get();
    const std::lock_guard lock(building_);
    FARHAND_RETURN_IF_ERROR(BuildMemory());
    return memory_.get();
  }

  absl::StatusOr<std::unique_ptr<DeviceResources>> DealResources() {
    FARHAND_RETURN_IF_ERROR(BuildOnce());
    const size_t turn = threads_served_++;
    return std::make_unique<DeviceResources>(
        memory_, streams_[turn % streams_.size()],
        stream_pools_.empty() ? nullptr
                              : stream_pools_[turn % stream_pools_.size()],
        options_.workspace_limit, backend_->CreateLibraryHandles());
  }

 private:
  // A failure, as for lack of memory, is tried again at the next use.
  absl::Status BuildOnce() {
    // Not a Mutex, since a driver may well wait while it starts.
    const std::lock_guard lock(building_);
    if (!built_) FARHAND_RETURN_IF_ERROR(Build());
    built_ = true;
    return absl::OkStatus();
  }

  absl::Status BuildMemory() {
    if (has_memory_) return absl::OkStatus();
    FARHAND_ASSIGN_OR_RETURN(
        std::unique_ptr<Allocator> allocator,
        backend_->CreateAllocator(options_.initial_memory, memory_limit_));
    memory_ = std::make_shared<MemoryPool>(std::move(allocator), memory_limit_);
    has_memory_ = true;
    return absl::OkStatus();
  }

  absl::Status Build() {
    FARHAND_RETURN_IF_ERROR(BuildMemory());
    stream_pools_.clear();
    FARHAND_ASSIGN_OR_RETURN(streams_,
                             CreateStreams(options_.streams_per_device));
    for (int i = 0; i < options_.stream_pools; ++i) {
      FARHAND_ASSIGN_OR_RETURN(auto streams,
                               CreateStreams(options_.streams_per_pool));
      stream_pools_.push_back(std::make_shared<StreamPool>(std::move(streams)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<std::shared_ptr<Stream>>> CreateStreams(
      int count) {
    std::vector<std::shared_ptr<Stream>> streams(count);
    for (std::shared_ptr<Stream>& stream : streams) {
      FARHAND_ASSIGN_OR_RETURN(stream, backend_->CreateStream());
    }
    return streams;
  }

  const std::unique_ptr<DeviceBackend> backend_;
  const DeviceOptions options_;
  const int64_t memory_limit_;
  std::atomic<size_t> threads_served_ = 0;

  // Written under `building_`, and constant once built.
  std::mutex building_;
  bool built_ = false;
  std::atomic<bool> has_memory_ = false;
  std::shared_ptr<MemoryPool> memory_;
  std::vector<std::shared_ptr<Stream>> streams_;
  std::vector<std::shared_ptr<StreamPool>> stream_pools_;
};

// Owns all threads' resources. A thread that exits and a manager that goes both
// come here to destroy them, and whichever is first does.
class DeviceResourcesManager::Registry {
 public:
  DeviceResources* Add(std::unique_ptr<DeviceResources> resources) {
    DeviceResources* const key = resources.get();
    MutexLock lock(mu_);
    owned_.emplace(key, std::move(resources));
    return key;
  }

  std::unique_ptr<DeviceResources> Take(DeviceResources* key) {
    MutexLock lock(mu_);
    auto node = owned_.extract(key);
    return node.empty() ? nullptr : std::move(node.mapped());
  }

  auto TakeAll() {
    MutexLock lock(mu_);
    return std::exchange(owned_, {});
  }

 private:
  Mutex mu_;
  absl::flat_hash_map<DeviceResources*, std::unique_ptr<DeviceResources>> owned_
      ABSL_GUARDED_BY(mu_);
};

// One thread's shortcuts to its resources, in every manager.
class DeviceResourcesManager::ThreadCache {
 public:
  ~ThreadCache() {
    for (const Entry& entry : entries_) {
      if (const auto registry = entry.registry.lock())
        registry->Take(entry.resources);
    }
  }

  DeviceResources* Find(const std::shared_ptr<Registry>& registry,
                        uint64_t device) const {
    for (const Entry& entry : entries_) {
      // By owner, which unlike an address cannot pass to a later manager.
      if (entry.device == device && !entry.registry.owner_before(registry) &&
          !registry.owner_before(entry.registry)) {
        return entry.resources;
      }
    }
    return nullptr;
  }

  void Add(const std::shared_ptr<Registry>& registry, uint64_t device,
           DeviceResources* resources) {
    std::erase_if(entries_,
                  [](const Entry& entry) { return entry.registry.expired(); });
    entries_.push_back({registry, device, resources});
  }

 private:
  struct Entry {
    std::weak_ptr<Registry> registry;
    uint64_t device;
    DeviceResources* resources;
  };

  std::vector<Entry> entries_;
};

DeviceResourcesManager::DeviceResourcesManager(int64_t workspace_limit)
    : workspace_limit_(workspace_limit),
      registry_(std::make_shared<Registry>()) {}

absl::StatusOr<std::unique_ptr<DeviceResourcesManager>>
DeviceResourcesManager::Create(
    std::vector<std::unique_ptr<DeviceBackend>> backends,
    const DeviceOptions& options) {
  auto manager =
      absl::WrapUnique(new DeviceResourcesManager(options.workspace_limit));
  for (std::unique_ptr<DeviceBackend>& backend : backends) {
    const int64_t limit =
        options.memory_limit.value_or(backend->facts().total_memory / 5 * 4);
    FARHAND_RETURN_IF_ERROR(Validate(options, limit));
    manager->devices_.push_back(
        std::make_unique<SharedDevice>(std::move(backend), options, limit));
  }
  return manager;
}

DeviceResourcesManager::~DeviceResourcesManager() {
  for (const auto& device : devices_) device->backend().Shutdown();
  registry_->TakeAll();
}

absl::StatusOr<DeviceResources*> DeviceResourcesManager::ForThisThread(
    uint64_t device) {
  thread_local ThreadCache cache;
  if (DeviceResources* const resources = cache.Find(registry_, device))
    return resources;

  if (device >= devices_.size()) {
    return Invalid("there is no device ", device, "; ids run from 0 to ",
                   num_devices() - 1);
  }
  FARHAND_ASSIGN_OR_RETURN(auto owned, devices_[device]->DealResources());
  DeviceResources* const resources = registry_->Add(std::move(owned));
  cache.Add(registry_, device, resources);
  return resources;
}

absl::StatusOr<MemoryPool*> DeviceResourcesManager::MemoryOf(int device) {
  return devices_[device]->Memory();
}

std::shared_ptr<Completion> DeviceResourcesManager::LoadLibraries(
    int device) const {
  return devices_[device]->backend().LoadLibraries();
}

int64_t DeviceResourcesManager::bytes_in_use(int device) const {
  return devices_[device]->bytes_in_use();
}

const DeviceFacts& DeviceResourcesManager::facts(int device) const {
  return devices_[device]->backend().facts();
}

Copier* DeviceResourcesManager::copier(int device) const {
  return devices_[device]->backend().copier();
}

int64_t DeviceResourcesManager::memory_limit(int device) const {
  return devices_[device]->memory_limit();
}

}  // namespace farhand::internal
