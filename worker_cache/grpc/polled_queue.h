#ifndef FARHAND_WORKER_CACHE_GRPC_POLLED_QUEUE_H_
#define FARHAND_WORKER_CACHE_GRPC_POLLED_QUEUE_H_

#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "absl/time/time.h"
#include "base/mutex.h"

namespace grpc {
class CompletionQueue;
}  // namespace grpc

namespace farhand::internal {

// The tag of a gRPC operation: a callback that the PolledQueue runs when the
// operation completes.
class QueueTag {
 public:
  explicit QueueTag(absl::AnyInvocable<void(bool ok)> on_complete)
      : on_complete_(std::move(on_complete)) {}

  // A temporary that lives for the expression that starts an operation, and has
  // TSan ignore races meanwhile. gRPC's templates fill in the operation during
  // that expression, and only gRPC's prebuilt core, which TSan cannot see,
  // orders those writes before the completion.
  struct Armed {
    // NOLINTNEXTLINE(google-explicit-constructor)
    operator void*() const { return tag; }

    void* tag;
    ScopedIgnoreRaces inside_grpc;
  };

  // The tag to give gRPC.
  Armed Arm() {
    AnnotateRelease(this);
    return {this};
  }

  // The callback may destroy this tag.
  void Complete(bool ok) {
    AnnotateAcquire(this);
    on_complete_(ok);
  }

 private:
  absl::AnyInvocable<void(bool ok)> on_complete_;
};

// A completion queue and the thread that polls it. Thread-safe.
//
// gRPC crashes if an operation starts on a queue that has been shut down. So
// whatever starts operations registers first, and Shutdown() waits for it.
class PolledQueue {
 public:
  // Something that starts operations on the queue, such as a call or a timer.
  class Activity {
   public:
    virtual ~Activity() = default;
    // Makes the activity finish, and so unregister, soon. May be called at any
    // moment after Register(), on any thread.
    virtual void Cancel() = 0;
  };

  explicit PolledQueue(std::unique_ptr<grpc::CompletionQueue> queue);
  // Shutdown() must have been called.
  ~PolledQueue();

  grpc::CompletionQueue* get() const { return queue_.get(); }

  // Keeps `activity` alive until Unregister(). Returns false if the queue is
  // shutting down, and the activity must then start no operation.
  [[nodiscard]] bool Register(const std::shared_ptr<Activity>& activity)
      ABSL_LOCKS_EXCLUDED(mu_);
  // Call after the activity's last operation has completed.
  void Unregister(Activity* activity) ABSL_LOCKS_EXCLUDED(mu_);

  // Calls `callback` once, with true at `time`, or sooner with false if the
  // returned function is called or the queue shuts down.
  std::function<void()> RunAt(absl::Time time,
                              absl::AnyInvocable<void(bool fired)> callback);

  // Cancels every activity, drains the queue and joins the thread.
  void Shutdown() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Poll();

  const std::unique_ptr<grpc::CompletionQueue> queue_;

  Mutex mu_;
  CondVar idle_;
  absl::flat_hash_map<Activity*, std::shared_ptr<Activity>> activities_
      ABSL_GUARDED_BY(mu_);
  bool shutting_down_ ABSL_GUARDED_BY(mu_) = false;

  std::thread thread_;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_GRPC_POLLED_QUEUE_H_
