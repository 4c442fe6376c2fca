#ifndef FARHAND_DEVICE_STREAM_H_
#define FARHAND_DEVICE_STREAM_H_

#include <deque>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "base/future.h"
#include "base/thread_pool.h"
#include "device/launch.h"
#include "tensor/buffer.h"

namespace farhand::internal {

// Resolves when a piece of work has finished on its device.
using Event = Completion;

// An ordered queue of work on a device. As it stands it is the CPU's, where
// work has finished when it returns. Thread-safe; own it through a shared_ptr.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  struct Work {
    absl::InlinedVector<BufferPtr, 2> reads;
    absl::InlinedVector<BufferPtr, 1>
        writes;  // Not yet visible to any other thread.
    // Does the work on the CPU, where the argument is null. Starts it on a GPU.
    absl::AnyInvocable<absl::Status(internal::Launch*) &&> run;
    // If set, rewords the work's own errors, though not those that it inherits.
    absl::AnyInvocable<absl::Status(const absl::Status&)> blame;
  };

  // Work runs on `threads`.
  explicit Stream(std::shared_ptr<ThreadPool> threads)
      : Stream(std::move(threads), /*entries_in_a_turn=*/1) {}
  virtual ~Stream() = default;

  ThreadPool& threads() const { return *threads_; }
  std::shared_ptr<Stream> NewCpuStreamOnSameThreads() const {
    return std::make_shared<Stream>(threads_);
  }

  // Queues `work` behind this stream's earlier work, and behind whatever fills
  // its `reads` on any stream; if that fails, so does this. No thread sleeps
  // meanwhile. The buffers are kept until just before the event resolves, so
  // their memory cannot be reused while it is in use.
  std::shared_ptr<Event> Launch(Work work) ABSL_LOCKS_EXCLUDED(mu_);

 protected:
  struct Entry {
    // The first failure among what it reads, as far as is known.
    absl::Status Inherited() const;
    // Lets go of the work, then resolves the event. `own` is the work's status.
    void Finish(const absl::Status& own) &&;

    Work work;
    std::shared_ptr<Event> finished;
  };

  // Streams that share threads take turns of this many entries.
  Stream(std::shared_ptr<ThreadPool> threads, size_t entries_in_a_turn)
      : threads_(std::move(threads)), entries_in_a_turn_(entries_in_a_turn) {}

  // Runs entries that need wait for no other stream, and sees that each is
  // finished, in order. Calls never overlap.
  virtual void Execute(std::vector<Entry> entries);

 private:
  void ScheduleTurn();
  void TakeTurn() ABSL_LOCKS_EXCLUDED(mu_);
  // An event of another stream that `entry` must still wait for, or null.
  std::shared_ptr<Event> Obstacle(const Entry& entry) const;

  const std::shared_ptr<ThreadPool> threads_;
  const size_t entries_in_a_turn_;

  Mutex mu_;
  std::deque<Entry> queue_ ABSL_GUARDED_BY(mu_);
  // A turn is scheduled or running, or will be when an obstacle clears.
  bool active_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_STREAM_H_
