// A GPU backend with no GPU, made to show what a real one would punish only now
// and then. Its streams run late by random amounts, the host crashes if it
// touches its memory, and memory is poisoned when allocated and when freed.
// SIGUSR1 stands for a fatal device error.

#include <atomic>
#include <csignal>
#include <cstring>
#include <limits>
#include <list>
#include <memory>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "base/thread_pool.h"
#include "base/time_span.h"
#include "device/cpu/host_allocator.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/gpu_plugin.h"

namespace farhand::internal {
namespace {

std::atomic<bool> faulted = false;

// No mapping can have this bit in its address.
constexpr uintptr_t kDeviceBit = uintptr_t{1} << 54;

// NOLINTBEGIN(performance-no-int-to-ptr)
std::byte* Hidden(std::byte* real) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(real) |
                                      kDeviceBit);
}
std::byte* Real(const std::byte* any) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(any) &
                                      ~kDeviceBit);
}
// NOLINTEND(performance-no-int-to-ptr)

constexpr int64_t kMemoryBytes = int64_t{8} << 30;

class FakeMemory final : public Allocator {
 public:
  absl::StatusOr<std::byte*> Allocate(int64_t bytes) override {
    if (bytes > kMemoryBytes)
      return absl::ResourceExhaustedError("out of memory");
    FARHAND_ASSIGN_OR_RETURN(std::byte* const real, host_.Allocate(bytes));
    std::memset(real, 0xcd, bytes);
    return Hidden(real);
  }

  void Free(std::byte* data, int64_t bytes) override {
    std::memset(Real(data), 0xdd, bytes);
    host_.Free(Real(data), bytes);
  }

 private:
  HostAllocator host_{64 << 20};
};

class FakeStream {
 public:
  void Enqueue(Closure work) {
    std::call_once(started_, [this] {
      thread_ = std::make_unique<ThreadPool>("fake-stream", 1);
    });
    thread_->Schedule([this, work = std::move(work)]() mutable {
      if (random_() % 32 == 0)
        absl::SleepFor(absl::Microseconds(random_() % 500));
      std::move(work)();
    });
  }

  DeviceResources& resources() { return resources_; }

 private:
  std::minstd_rand random_;
  DeviceResources resources_{
      std::make_shared<MemoryPool>(std::make_unique<HostAllocator>(0),
                                   std::numeric_limits<int64_t>::max()),
      nullptr, nullptr, /*workspace_limit=*/1 << 20, nullptr};
  std::once_flag started_;
  std::unique_ptr<ThreadPool> thread_;
};

class FakeTimer final : public GpuTimer {
 public:
  explicit FakeTimer(FakeStream& stream) : stream_(stream) {
    stream_.Enqueue([span = span_] { span->start = SteadyNanos(); });
  }

  absl::Status Stop() override {
    stream_.Enqueue([span = span_] { span->end = SteadyNanos(); });
    return absl::OkStatus();
  }
  absl::StatusOr<int64_t> ElapsedNanos() override { return span_->duration(); }

 private:
  FakeStream& stream_;
  const std::shared_ptr<TimeSpan> span_ = std::make_shared<TimeSpan>();
};

class FakeDriver final : public GpuDriver {
 public:
  explicit FakeDriver(int ordinal) : facts_{"GPU", ordinal, kMemoryBytes} {}

  const DeviceFacts& facts() const override { return facts_; }

  absl::StatusOr<std::unique_ptr<Allocator>> CreateAllocator(
      int64_t /*initial*/, int64_t /*max*/) override {
    return std::make_unique<FakeMemory>();
  }
  absl::Status OrderAfterAllocations(NativeStream /*stream*/) override {
    return absl::OkStatus();
  }
  absl::Status LoadLibraries() override { return absl::OkStatus(); }
  std::unique_ptr<Allocator> CreatePinnedAllocator() override {
    return std::make_unique<HostAllocator>(0);
  }
  std::unique_ptr<LibraryHandles> CreateLibraryHandles() override {
    return nullptr;
  }

  absl::StatusOr<NativeStream> CreateStream() override {
    MutexLock lock(mu_);
    return &streams_.emplace_back();
  }

  absl::Status Copy(std::byte* to, const std::byte* from, int64_t bytes,
                    NativeStream stream) override {
    static_cast<FakeStream*>(stream)->Enqueue(
        [=] { std::memcpy(Real(to), Real(from), bytes); });
    return absl::OkStatus();
  }

  absl::Status CopyFromPeer(std::byte* to, const std::byte* from,
                            int from_ordinal, int64_t bytes,
                            NativeStream stream) override {
    if (from_ordinal == facts_.ordinal)
      return absl::InternalError("a GPU is not its own peer");
    return Copy(to, from, bytes, stream);
  }

  absl::StatusOr<NativeEvent> Record(NativeStream stream) override {
    auto* const passed = new std::atomic<bool>(false);
    static_cast<FakeStream*>(stream)->Enqueue([passed] { *passed = true; });
    return passed;
  }

  absl::StatusOr<bool> HasPassed(NativeEvent event) override {
    auto* const passed = static_cast<std::atomic<bool>*>(event);
    if (!*passed) return false;
    delete passed;
    if (faulted)
      return absl::InternalError("an illegal memory access was encountered");
    return true;
  }

  absl::StatusOr<std::unique_ptr<GpuTimer>> StartTimer(
      NativeStream stream) override {
    return std::make_unique<FakeTimer>(*static_cast<FakeStream*>(stream));
  }

 private:
  const DeviceFacts facts_;
  Mutex mu_;
  std::list<FakeStream> streams_ ABSL_GUARDED_BY(mu_);
};

// Like a real kernel's pointer, it keeps nothing alive.
StridedTensor AsKernelSeesIt(StridedTensor tensor) {
  struct Unowned final : Buffer {
    explicit Unowned(const Buffer& buffer)
        : Buffer(Real(buffer.data()), buffer.size()) {}
  };
  tensor.buffer = std::make_shared<Unowned>(*tensor.buffer);
  return tensor;
}

absl::Status LaunchLater(Kernel cpu_kernel, const KernelCall& call) {
  std::vector<StridedTensor> tensors;
  for (const StridedTensor* input : call.inputs)
    tensors.push_back(AsKernelSeesIt(*input));
  for (const StridedTensor& output : call.outputs)
    tensors.push_back(AsKernelSeesIt(output));
  const auto status = std::make_shared<absl::Status>();
  FARHAND_ASSIGN_OR_RETURN(
      ErrorWord* const error,
      call.launch->NewErrorWord([status](int64_t) { return *status; }));
  auto* const stream = static_cast<FakeStream*>(call.launch->stream());
  stream->Enqueue([=, attrs = call.attrs, count = call.inputs.size(),
                   custom = call.custom, tensors = std::move(tensors)] {
    std::vector<const StridedTensor*> inputs(count);
    for (size_t i = 0; i < count; ++i) inputs[i] = &tensors[i];
    *status = cpu_kernel({.attrs = attrs,
                          .inputs = inputs,
                          .outputs = absl::MakeSpan(tensors).subspan(count),
                          .resources = stream->resources(),
                          .custom = custom});
    error->failed = status->ok() ? 0 : 1;
  });
  return absl::OkStatus();
}

// A Kernel is a plain function, so each op needs one of its own.
template <size_t... kIndex>
KernelTable WrapCpuKernels(std::index_sequence<kIndex...> /*indices*/) {
  static const absl::NoDestructor<
      std::vector<std::pair<std::string_view, Kernel>>>
      kCpu(CpuKernels().begin(), CpuKernels().end());
  const std::vector<Kernel> wrappers = {[](const KernelCall& call) {
    return LaunchLater((*kCpu)[kIndex].second, call);
  }...};
  KernelTable table;
  for (size_t i = 0; i < kCpu->size(); ++i)
    table.emplace((*kCpu)[i].first, wrappers.at(i));
  return table;
}

GpuPlugin OpenFake() {
  static const absl::NoDestructor<KernelTable> kKernels(
      WrapCpuKernels(std::make_index_sequence<256>()));
  std::signal(SIGUSR1, [](int) { faulted = true; });
  GpuPlugin plugin = {.kernels = kKernels.get()};
  for (const int ordinal : {0, 1})
    plugin.drivers.push_back(std::make_unique<FakeDriver>(ordinal));
  return plugin;
}

}  // namespace
}  // namespace farhand::internal

const char* FarhandGpuPluginRelease() {
  return farhand::internal::kRelease.data();
}

void FarhandOpenGpuPlugin(
    absl::StatusOr<farhand::internal::GpuPlugin>* plugin) {
  *plugin = farhand::internal::OpenFake();
}
