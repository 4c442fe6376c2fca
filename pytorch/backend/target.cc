#include "pytorch/backend/target.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <array>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace farhand::pytorch {
namespace {

// Runs an op that farhand/torch/_callbacks.py implements. That is how this
// library, which has no Python headers, calls Python and raises its exceptions.
torch::jit::Stack CallPython(const char* op, torch::jit::Stack stack) {
  c10::Dispatcher::singleton()
      .findSchemaOrThrow(op, "")
      .callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd,
                               stack);
  return stack;
}

// The mutex is never held while calling Python or waiting.
struct Registry {
  static Registry& Get() {
    static auto& registry = *new Registry();
    return registry;
  }

  std::mutex mutex;
  std::array<TargetPtr, kMostDevices> by_index;
  uint64_t times_forgotten = 0;
  // So that a device has one target, however often its session is the latest.
  std::map<std::pair<const void*, uint32_t>, std::weak_ptr<Target>> by_device;
  // The tokens of the errors that have been raised, oldest first.
  std::vector<uint64_t> seen_errors;
  std::atomic<size_t> seen_error_count = 0;
};

class StringSink final : public RemoteDevice::ResultSink {
 public:
  void Take(std::string_view result) override { text = result; }

  std::string text;
};

}  // namespace

TargetPtr Target::At(c10::DeviceIndex index) {
  TORCH_CHECK(index >= 0 && index < kMostDevices,
              "there is no device farhand:", static_cast<int>(index),
              "; PyTorch can use ", static_cast<int>(kMostDevices),
              " devices at most");
  Registry& registry = Registry::Get();
  std::unique_lock lock(registry.mutex);
  while (registry.by_index[index] == nullptr) {
    const uint64_t times_forgotten = registry.times_forgotten;
    lock.unlock();
    const int64_t address =
        CallPython("farhand_internal::open_device", {index}).front().toInt();
    std::unique_ptr<RemoteDevice> device(
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        reinterpret_cast<RemoteDevice*>(address));
    lock.lock();
    if (times_forgotten != registry.times_forgotten) continue;
    std::erase_if(registry.by_device,
                  [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<Target>& known =
        registry.by_device[{device->facts().engine, device->facts().index}];
    TargetPtr target = known.lock();
    if (target == nullptr)
      known = target = std::make_shared<Target>(std::move(device));
    registry.by_index[index] = std::move(target);
  }
  return registry.by_index[index];
}

void Target::ForgetIndices() {
  Registry& registry = Registry::Get();
  std::array<TargetPtr, kMostDevices> forgotten;
  const std::lock_guard lock(registry.mutex);
  forgotten.swap(registry.by_index);
  ++registry.times_forgotten;
}

void Target::EmptyCaches() {
  std::unique_lock lock(Registry::Get().mutex);
  const std::array<TargetPtr, kMostDevices> targets = Registry::Get().by_index;
  lock.unlock();
  for (const TargetPtr& target : targets) {
    if (target != nullptr && target->has_had_storages_)
      target->Issue(Writer(Opcode::kEmptyCache), {});
  }
}

Target::Target(std::unique_ptr<RemoteDevice> device)
    : device_(std::move(device)),
      facts_(device_->facts()),
      errors_passed_on_(Registry::Get().seen_error_count.load()) {}

RemoteHandlePtr Target::NewStorage(int64_t bytes) {
  RemoteHandlePtr storage(device_->NewStorage(bytes));
  Check(storage != nullptr);
  has_had_storages_.store(true, std::memory_order_relaxed);
  return storage;
}

void Target::Issue(const Writer& instruction, Storages storages,
                   std::string_view data) {
  PassOnSeenErrors();
  Check(device_->Issue({instruction.bytes(), storages}, data));
}

void Target::Import(const Writer& instruction, Storages storages,
                    const RemoteHandle& tensor) {
  PassOnSeenErrors();
  Check(device_->Import({instruction.bytes(), storages}, tensor));
}

RemoteHandlePtr Target::Export(const Writer& instruction, Storages storages,
                               const ExportSpec& spec) {
  PassOnSeenErrors();
  RemoteHandlePtr tensor(
      device_->Export({instruction.bytes(), storages}, spec));
  Check(tensor != nullptr);
  return tensor;
}

std::string Target::Ask(const Writer& instruction, Storages storages) {
  PassOnSeenErrors();
  StringSink sink;
  Check(device_->Ask({instruction.bytes(), storages}, sink));
  return std::move(sink.text);
}

void Target::Fetch(const RemoteHandle& tensor, void* destination) const {
  Check(tensor.Fetch(destination));
}

void Target::Synchronize() {
  if (has_had_storages_) Ask(Writer(Opcode::kSynchronize).Number(facts_.index));
}

void Target::CountBytes(int64_t change) {
  const int64_t now = bytes_ += change;
  for (int64_t peak = peak_bytes_;
       now > peak && !peak_bytes_.compare_exchange_weak(peak, now);) {
  }
}

void Target::PassOnSeenErrors() {
  Registry& registry = Registry::Get();
  // Two threads may both pass one on, which does no harm.
  for (size_t next = errors_passed_on_; next < registry.seen_error_count;
       errors_passed_on_ = ++next) {
    Writer forget(Opcode::kForget);
    {
      const std::lock_guard lock(registry.mutex);
      forget.Number(registry.seen_errors[next]);
    }
    Check(device_->Issue({forget.bytes(), {}}, {}));
  }
}

void Target::Check(bool succeeded) const {
  if (succeeded) return;
  if (const uint64_t token = device_->ErrorToken(); token != 0) {
    Registry& registry = Registry::Get();
    const std::lock_guard lock(registry.mutex);
    registry.seen_errors.push_back(token);
    ++registry.seen_error_count;
  }
  CallPython("farhand_internal::raise_error", {});
}

}  // namespace farhand::pytorch
