#ifndef FARHAND_DEVICE_GPU_EVENT_POLLER_H_
#define FARHAND_DEVICE_GPU_EVENT_POLLER_H_

#include <deque>
#include <memory>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "base/future.h"
#include "base/mutex.h"
#include "device/gpu_driver.h"

namespace farhand::internal {

// The thread that learns when a GPU's work has finished. It polls, since CUDA
// drops host callbacks after a fault, and sleeps while there is no work.
// Thread-safe.
class EventPoller {
 public:
  using Callback = absl::AnyInvocable<void(const absl::Status&) &&>;

  // `fault` is shared by the process's GPUs, and fails with the first fatal
  // error of any.
  EventPoller(GpuDriver& driver, std::shared_ptr<Completion> fault);
  ~EventPoller() { Shutdown(); }

  // Runs `callback` on the poller's thread, once what is now on `stream` has
  // finished or there is a fault. A stream's callbacks run in order.
  void AfterQueuedWork(NativeStream stream, Callback callback)
      ABSL_LOCKS_EXCLUDED(mu_);

  absl::Status fault() const {
    return fault_->resolved() ? fault_->result().status() : absl::OkStatus();
  }

  // Runs the outstanding callbacks, and joins. None may be added afterwards.
  void Shutdown() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  struct Marker {
    NativeStream stream;
    absl::StatusOr<NativeEvent> event;
    Callback callback;
  };

  void Poll() ABSL_LOCKS_EXCLUDED(mu_);
  // Returns whether any marker had been passed.
  bool Sweep();
  bool HasPassed(const Marker& marker);

  GpuDriver& driver_;
  const std::shared_ptr<Completion> fault_;
  absl::flat_hash_map<NativeStream, std::deque<Marker>>
      watched_;  // On the thread.

  Mutex mu_;
  CondVar added_;
  std::vector<Marker> new_markers_ ABSL_GUARDED_BY(mu_);
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;

  std::thread thread_;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_GPU_EVENT_POLLER_H_
