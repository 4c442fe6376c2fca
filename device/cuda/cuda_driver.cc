#include "device/cuda/cuda_driver.h"

#include <cmath>
#include <utility>

#include "base/errors.h"
#include "base/mutex.h"
#include "device/cuda/cublas_loader.h"
#include "device/cuda/cuda_allocators.h"
#include "device/cuda/cuda_calls.h"
#include "device/cuda/cuda_handles.h"
#include "device/cuda/cuda_pool.h"
#include "device/cuda/peer_access.h"

namespace farhand::internal::cuda {
namespace {

class CudaTimer final : public GpuTimer {
 public:
  CudaTimer(int ordinal, cudaStream_t stream)
      : ordinal_(ordinal), stream_(stream) {}

  ~CudaTimer() override {
    const ScopedDevice device(ordinal_);
    for (cudaEvent_t event : {start_, end_}) {
      if (event != nullptr) LogIfFailed(FARHAND_CUDA(cudaEventDestroy, event));
    }
  }

  absl::Status Start() {
    const ScopedDevice device(ordinal_);
    FARHAND_RETURN_IF_ERROR(device.status());
    FARHAND_CUDA_OR_RETURN(cudaEventCreateWithFlags, &start_, cudaEventDefault);
    FARHAND_CUDA_OR_RETURN(cudaEventCreateWithFlags, &end_, cudaEventDefault);
    return FARHAND_CUDA(cudaEventRecord, start_, stream_);
  }

  absl::Status Stop() override {
    const ScopedDevice device(ordinal_);
    FARHAND_RETURN_IF_ERROR(device.status());
    return FARHAND_CUDA(cudaEventRecord, end_, stream_);
  }

  absl::StatusOr<int64_t> ElapsedNanos() override {
    const ScopedDevice device(ordinal_);
    FARHAND_RETURN_IF_ERROR(device.status());
    float milliseconds = 0;
    FARHAND_CUDA_OR_RETURN(cudaEventElapsedTime, &milliseconds, start_, end_);
    return static_cast<int64_t>(std::llround(milliseconds * 1e6));
  }

 private:
  const int ordinal_;
  cudaStream_t stream_;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t end_ = nullptr;
};

class CudaDriver final : public GpuDriver {
 public:
  CudaDriver(DeviceFacts facts, std::shared_ptr<CudaPool> pool,
             std::shared_ptr<PeerAccess> peers)
      : facts_(std::move(facts)),
        pool_(std::move(pool)),
        peers_(std::move(peers)),
        blas_(std::make_shared<CublasLoader>(facts_.ordinal)) {}

  ~CudaDriver() override {
    if (streams_.empty())
      return;  // It was never used; leave it without a context.
    const ScopedDevice device(facts_.ordinal);
    for (cudaEvent_t event : idle_events_)
      LogIfFailed(FARHAND_CUDA(cudaEventDestroy, event));
    for (cudaStream_t stream : streams_)
      LogIfFailed(FARHAND_CUDA(cudaStreamDestroy, stream));
  }

  const DeviceFacts& facts() const override { return facts_; }

  absl::StatusOr<std::unique_ptr<Allocator>> CreateAllocator(
      int64_t initial_bytes, int64_t /*max_bytes*/) override {
    return NewDeviceAllocator(pool_, initial_bytes);
  }
  absl::Status OrderAfterAllocations(NativeStream stream) override {
    return pool_->Order(static_cast<cudaStream_t>(stream));
  }
  std::unique_ptr<Allocator> CreatePinnedAllocator() override {
    return NewPinnedAllocator(facts_.ordinal);
  }

  absl::Status LoadLibraries() override { return blas_->Load(); }
  std::unique_ptr<LibraryHandles> CreateLibraryHandles() override {
    return std::make_unique<CudaHandles>(facts_.ordinal, blas_);
  }

  absl::StatusOr<NativeStream> CreateStream() override {
    const ScopedDevice device(facts_.ordinal);
    FARHAND_RETURN_IF_ERROR(device.status());
    cudaStream_t stream = nullptr;
    FARHAND_CUDA_OR_RETURN(cudaStreamCreateWithFlags, &stream,
                           cudaStreamNonBlocking);
    MutexLock lock(mu_);
    return streams_.emplace_back(stream);
  }

  absl::Status Copy(std::byte* to, const std::byte* from, int64_t bytes,
                    NativeStream stream) override {
    const ScopedDevice device(facts_.ordinal);
    FARHAND_RETURN_IF_ERROR(device.status());
    return FARHAND_CUDA(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault,
                        static_cast<cudaStream_t>(stream));
  }

  absl::Status CopyFromPeer(std::byte* to, const std::byte* from,
                            int from_ordinal, int64_t bytes,
                            NativeStream stream) override {
    peers_->Connect(facts_.ordinal, from_ordinal);
    const ScopedDevice device(facts_.ordinal);
    FARHAND_RETURN_IF_ERROR(device.status());
    return FARHAND_CUDA(cudaMemcpyPeerAsync, to, facts_.ordinal, from,
                        from_ordinal, bytes, static_cast<cudaStream_t>(stream));
  }

  absl::StatusOr<NativeEvent> Record(NativeStream stream) override {
    const ScopedDevice device(facts_.ordinal);
    FARHAND_RETURN_IF_ERROR(device.status());
    cudaEvent_t event = TakeIdleEvent();
    if (event == nullptr)
      FARHAND_CUDA_OR_RETURN(cudaEventCreateWithFlags, &event,
                             cudaEventDisableTiming);
    FARHAND_CUDA_OR_RETURN(cudaEventRecord, event,
                           static_cast<cudaStream_t>(stream));
    return event;
  }

  absl::StatusOr<bool> HasPassed(NativeEvent event) override {
    const ScopedDevice device(facts_.ordinal);
    FARHAND_RETURN_IF_ERROR(device.status());
    const cudaError_t state = cudaEventQuery(static_cast<cudaEvent_t>(event));
    if (state == cudaErrorNotReady) return false;
    FARHAND_RETURN_IF_ERROR(ToStatus("cudaEventQuery", state));
    MutexLock lock(mu_);
    idle_events_.push_back(static_cast<cudaEvent_t>(event));
    return true;
  }

  absl::StatusOr<std::unique_ptr<GpuTimer>> StartTimer(
      NativeStream stream) override {
    auto timer = std::make_unique<CudaTimer>(facts_.ordinal,
                                             static_cast<cudaStream_t>(stream));
    FARHAND_RETURN_IF_ERROR(timer->Start());
    return timer;
  }

 private:
  cudaEvent_t TakeIdleEvent() {
    MutexLock lock(mu_);
    if (idle_events_.empty()) return nullptr;
    cudaEvent_t event = idle_events_.back();
    idle_events_.pop_back();
    return event;
  }

  const DeviceFacts facts_;
  const std::shared_ptr<CudaPool> pool_;
  const std::shared_ptr<PeerAccess> peers_;
  const std::shared_ptr<CublasLoader> blas_;

  Mutex mu_;
  std::vector<cudaStream_t> streams_ ABSL_GUARDED_BY(mu_);
  std::vector<cudaEvent_t> idle_events_ ABSL_GUARDED_BY(mu_);
};

// cudaGetDeviceCount gives the same error for no driver as for an old one.
absl::Status CheckDriver() {
  int version = 0;
  FARHAND_CUDA_OR_RETURN(cudaDriverGetVersion, &version);
  if (version == 0)
    return absl::UnavailableError("no NVIDIA driver is installed");
  if (version / 1000 < CUDART_VERSION / 1000) {
    return absl::UnavailableError(
        absl::StrCat("the NVIDIA driver supports CUDA ", version / 1000,
                     ", but this build needs CUDA ", CUDART_VERSION / 1000));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<std::unique_ptr<GpuDriver>>> OpenDrivers() {
  FARHAND_RETURN_IF_ERROR(CheckDriver());
  int count = 0;
  FARHAND_CUDA_OR_RETURN(cudaGetDeviceCount, &count);  // 0 is an error too.
  std::vector<std::shared_ptr<CudaPool>> pools(count);
  for (int ordinal = 0; ordinal < count; ++ordinal)
    pools[ordinal] = std::make_shared<CudaPool>(ordinal);
  const auto peers = std::make_shared<PeerAccess>(pools);

  std::vector<std::unique_ptr<GpuDriver>> drivers;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties = {};
    FARHAND_CUDA_OR_RETURN(cudaGetDeviceProperties, &properties, ordinal);
    if (properties.memoryPoolsSupported == 0) {
      return absl::UnavailableError(
          absl::StrCat("GPU ", ordinal, ", ", properties.name,
                       ", has no stream-ordered memory pools"));
    }
    drivers.push_back(std::make_unique<CudaDriver>(
        DeviceFacts{"GPU", ordinal,
                    static_cast<int64_t>(properties.totalGlobalMem)},
        pools[ordinal], peers));
  }
  return drivers;
}

}  // namespace farhand::internal::cuda
