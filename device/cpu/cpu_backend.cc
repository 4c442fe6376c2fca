#include "device/cpu/cpu_backend.h"

#include <algorithm>

#include "base/host_limits.h"
#include "base/status_macros.h"
#include "base/thread_pool.h"
#include "device/cpu/host_allocator.h"

namespace farhand::internal {
namespace {

class CpuBackend final : public DeviceBackend {
 public:
  CpuBackend(int threads, bool owns_process)
      : owns_process_(owns_process),
        threads_(std::make_shared<ThreadPool>("farhand-cpu", threads,
                                              ThreadPool::Load::kKernels)) {}
  ~CpuBackend() override { threads_->Shutdown(); }

  const DeviceFacts& facts() const override { return facts_; }

  absl::StatusOr<std::unique_ptr<Allocator>> CreateAllocator(
      int64_t initial_bytes, int64_t max_bytes) override {
    constexpr int64_t kMostIdleBytes = int64_t{512} << 20;
    // The documented slack, less what may come after the last allocation.
    const int64_t slack =
        std::max<int64_t>(max_bytes / 4, 64 << 20) - (16 << 20);
    auto allocator = std::make_unique<HostAllocator>(
        std::max(initial_bytes, std::min(max_bytes / 4, kMostIdleBytes)),
        owns_process_ ? std::optional(max_bytes + slack) : std::nullopt);
    FARHAND_RETURN_IF_ERROR(allocator->Prefill(initial_bytes));
    return allocator;
  }

  absl::StatusOr<std::shared_ptr<Stream>> CreateStream() override {
    return std::make_shared<Stream>(threads_);
  }

  void Shutdown() override { threads_->Shutdown(); }

 private:
  const DeviceFacts facts_ = {.type = "CPU", .total_memory = UsableMemory()};
  const bool owns_process_;
  const std::shared_ptr<ThreadPool> threads_;
};

}  // namespace

std::unique_ptr<DeviceBackend> NewCpuBackend(int threads, bool owns_process) {
  return std::make_unique<CpuBackend>(threads, owns_process);
}

}  // namespace farhand::internal
