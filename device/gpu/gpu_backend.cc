#include "device/gpu/gpu_backend.h"

#include <utility>

#include "base/mutex.h"
#include "device/gpu/event_poller.h"
#include "device/gpu/gpu_stream.h"
#include "device/gpu/staging_ring.h"

namespace farhand::internal {
namespace {

class GpuBackend final : public DeviceBackend {
 public:
  GpuBackend(std::unique_ptr<GpuDriver> driver,
             std::shared_ptr<Completion> fault)
      : driver_(std::move(driver)),
        error_words_(driver_->CreatePinnedAllocator(), sizeof(ErrorWord),
                     /*slots_in_a_block=*/4096),
        poller_(*driver_, std::move(fault)),
        staging_(*driver_, unpacker_) {}
  ~GpuBackend() override { Stop(); }

  const DeviceFacts& facts() const override { return driver_->facts(); }
  Copier* copier() override { return &staging_; }
  void Shutdown() override { Stop(); }

  absl::StatusOr<std::unique_ptr<Allocator>> CreateAllocator(
      int64_t initial_bytes, int64_t max_bytes) override {
    return driver_->CreateAllocator(initial_bytes, max_bytes);
  }

  absl::StatusOr<std::shared_ptr<Stream>> CreateStream() override {
    FARHAND_ASSIGN_OR_RETURN(const NativeStream native,
                             driver_->CreateStream());
    return std::make_shared<GpuStream>(*driver_, native, launcher_, poller_,
                                       error_words_);
  }

  std::shared_ptr<Completion> LoadLibraries() override {
    std::shared_ptr<Completion> attempt;
    {
      MutexLock lock(mu_);
      if (libraries_ != nullptr && !libraries_->resolved()) return libraries_;
      if (libraries_ != nullptr && !libraries_->failed()) return nullptr;
      attempt = libraries_ = std::make_shared<Completion>();
    }
    loader_.Schedule(
        [this, attempt] { attempt->Finish(driver_->LoadLibraries()); });
    return attempt;
  }

  std::unique_ptr<LibraryHandles> CreateLibraryHandles() override {
    return driver_->CreateLibraryHandles();
  }

 private:
  // Sessions drain before their worker goes, so nothing starts more work.
  void Stop() {
    loader_.Shutdown();
    launcher_->Shutdown();
    poller_.Shutdown();
    unpacker_->Shutdown();
  }

  const std::unique_ptr<GpuDriver> driver_;
  const std::shared_ptr<ThreadPool> launcher_ =
      std::make_shared<ThreadPool>("farhand-launch", 1);
  const std::shared_ptr<ThreadPool> unpacker_ =
      std::make_shared<ThreadPool>("farhand-unpack", 1);
  PinnedSlots error_words_;
  EventPoller poller_;
  StagingRing staging_;
  ThreadPool loader_{"farhand-load", 1};

  Mutex mu_;
  // The latest attempt to load them.
  std::shared_ptr<Completion> libraries_ ABSL_GUARDED_BY(mu_);
};

}  // namespace

std::unique_ptr<DeviceBackend> NewGpuBackend(
    std::unique_ptr<GpuDriver> driver, std::shared_ptr<Completion> fault) {
  return std::make_unique<GpuBackend>(std::move(driver), std::move(fault));
}

}  // namespace farhand::internal
