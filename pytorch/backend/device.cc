#include "pytorch/backend/device.h"

#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <pthread.h>

#include <memory>
#include <mutex>
#include <unordered_set>
#include <utility>

#include "pytorch/backend/generator.h"
#include "pytorch/backend/storage.h"

namespace farhand::pytorch {
namespace {

struct Event {
  c10::DeviceIndex device;
  // Only for timing: where the engine writes the time.
  std::unique_ptr<RemoteStorage> clock;
};

double SecondsAt(void* event) {
  const RemoteStorage& clock = *static_cast<Event*>(event)->clock;
  return Reader(clock.Ask(Writer(Opcode::kRead)
                              .Number(clock.id())
                              .Number(0)
                              .Number(sizeof(double))))
      .Real();
}

// An engine runs its instructions in order. So all streams of a device are the
// same one, and none needs to wait for an event.
class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return kFarhand; }
  c10::DeviceIndex deviceCount() const noexcept override {
    return kMostDevices;
  }

  c10::Device getDevice() const override {
    return {kFarhand, CurrentDeviceIndex()};
  }
  void setDevice(c10::Device device) const override {
    uncheckedSetDevice(device);
  }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    if (device.has_index()) CurrentDeviceIndex() = device.index();
  }
  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device previous = getDevice();
    setDevice(device);
    return previous;
  }
  void synchronizeDevice(c10::DeviceIndex index) const override {
    Target::At(index >= 0 ? index : CurrentDeviceIndex())->Synchronize();
  }

  c10::Stream getStream(c10::Device device) const override {
    return c10::Stream(c10::Stream::DEFAULT,
                       device.has_index() ? device : getDevice());
  }
  c10::Stream getDefaultStream(c10::Device device) const override {
    return getStream(device);
  }
  c10::Stream getNewStream(c10::Device device,
                           int /*priority*/) const override {
    return getStream(device);
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device,
                                      bool /*high_priority*/) const override {
    return getStream(device);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    return stream;
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    synchronizeDevice(stream.device_index());
  }
  bool queryStream(const c10::Stream& stream) const override {
    synchronizeStream(stream);
    return true;
  }

  void record(void** event, const c10::Stream& stream,
              c10::DeviceIndex /*index*/, c10::EventFlag flag) const override {
    auto recorded = std::make_unique<Event>(Event{stream.device_index()});
    if (flag == c10::EventFlag::BACKEND_DEFAULT) {
      recorded->clock = std::make_unique<RemoteStorage>(
          Target::At(recorded->device), sizeof(double));
      recorded->clock->Issue(
          Writer(Opcode::kClock).Number(recorded->clock->id()));
    }
    destroyEvent(std::exchange(*event, recorded.release()), 0);
  }
  void destroyEvent(void* event,
                    c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<Event*>(event);
  }
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
  void synchronizeEvent(void* event) const override {
    if (event != nullptr) synchronizeDevice(static_cast<Event*>(event)->device);
  }
  bool queryEvent(void* event) const override {
    synchronizeEvent(event);
    return true;
  }
  double elapsedTime(void* start, void* end,
                     c10::DeviceIndex /*index*/) const override {
    return 1000 * (SecondsAt(end) - SecondsAt(start));
  }
};

// Pinning does nothing for a copy over a network. This is ordinary memory that
// says it is pinned, for programs that ask for that.
class PinnedAllocator final : public c10::Allocator {
 public:
  static PinnedAllocator& Get() {
    static auto& allocator = *new PinnedAllocator();
    return allocator;
  }

  c10::DataPtr allocate(size_t bytes) override {
    void* const data = c10::alloc_cpu(bytes);
    const std::lock_guard lock(mutex_);
    blocks_.insert(data);
    return {data, data, &Free, c10::kCPU};
  }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  bool Made(const void* data) {
    const std::lock_guard lock(mutex_);
    return data != nullptr && blocks_.contains(data);
  }

 private:
  // A DataLoader forks while another one's thread is pinning.
  PinnedAllocator() {
    const auto unlock = [] { Get().mutex_.unlock(); };
    pthread_atfork([] { Get().mutex_.lock(); }, unlock, unlock);
  }

  static void Free(void* data) {
    {
      const std::lock_guard lock(Get().mutex_);
      Get().blocks_.erase(data);
    }
    c10::free_cpu(data);
  }

  std::mutex mutex_;
  std::unordered_set<const void*> blocks_;
};

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override {
    return true;
  }

  const at::Generator& getDefaultGenerator(
      c10::DeviceIndex index) const override {
    return RemoteGenerator::Default(index);
  }
  at::Generator getNewGenerator(c10::DeviceIndex index) const override {
    return at::make_generator<RemoteGenerator>(index, c10::default_rng_seed_val,
                                               /*is_default=*/false);
  }

  c10::Allocator* getPinnedMemoryAllocator() const override {
    return &PinnedAllocator::Get();
  }
  bool isPinnedPtr(const void* data) const override {
    return PinnedAllocator::Get().Made(data);
  }

  void resizePrivateUse1Bytes(const c10::Storage& storage,
                              size_t bytes) const override {
    ResizeStorage(storage, static_cast<int64_t>(bytes));
  }
};

}  // namespace

void RegisterDevice() {
  c10::SetAllocator(kFarhand, &RemoteAllocator());
  c10::impl::DeviceGuardImplRegistrar(kFarhand, new Guard());
  at::RegisterPrivateUse1HooksInterface(new Hooks());
}

}  // namespace farhand::pytorch
