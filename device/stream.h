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
#include "tensor/filling.h"

namespace farhand::internal {

// Resolves when a piece of work has finished on its device.
using Event = Completion;

// An ordered queue of work on a device. As it stands it is the CPU's, where
// work has finished when it returns. Thread-safe; own it through a shared_ptr.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  struct Work {
    // What fills the buffers that it reads. None is null.
    absl::InlinedVector<FillingPtr, 2> reads;
    // Does the work on the CPU, where the argument is null. Starts it on a GPU.
    absl::AnyInvocable<absl::Status(internal::Launch*) &&> run;
    // If set, rewords the work's own errors, though not those that it inherits.
    absl::AnyInvocable<absl::Status(const absl::Status&)> blame;

    // Set for work that writes over a value which must survive if the work
    // fails. Such work starts only once its `reads` are sure to succeed. This
    // rewords the errors of the work and of its `reads`.
    absl::AnyInvocable<absl::Status(const absl::Status&)> refuse;
    // With `refuse`: what filled that value, on this stream or long ago, or
    // null. If it fails, the work still runs, and then passes the error on.
    FillingPtr overwrites;
  };

  // Work runs on `threads`.
  explicit Stream(std::shared_ptr<ThreadPool> threads)
      : Stream(std::move(threads), /*entries_in_a_turn=*/1) {}
  virtual ~Stream() = default;

  ThreadPool& threads() const { return *threads_; }
  std::shared_ptr<Stream> NewCpuStreamOnSameThreads() const {
    return std::make_shared<Stream>(threads_);
  }

  // Queues `work` behind this stream's earlier work, and behind its `reads` on
  // any stream; if one of those fails, so does this. No thread sleeps
  // meanwhile. The caller keeps the work's buffers until the result resolves.
  FillingPtr Launch(Work work) ABSL_LOCKS_EXCLUDED(mu_);

 protected:
  struct Entry {
    // The first failure among what it reads, as far as is known.
    absl::Status Inherited() const;
    // For work that outlives its start: notes whether it may yet fail by
    // itself.
    void Started(bool may_fail) const;
    // Lets go of the work, then resolves the event. `own` is the work's status.
    void Finish(const absl::Status& own) &&;

    Work work;
    FillingPtr finished;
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
  // What `entry` must still wait for before it starts, or null.
  FillingPtr Obstacle(const Entry& entry) const;
  // Null if `work`, which has started, is sure to succeed. Otherwise it is sure
  // to once the result has, which is often much earlier work.
  static FillingPtr Doubt(const FillingPtr& work);

  const std::shared_ptr<ThreadPool> threads_;
  const size_t entries_in_a_turn_;

  Mutex mu_;
  std::deque<Entry> queue_ ABSL_GUARDED_BY(mu_);
  // A turn is scheduled or running, or will be when an obstacle clears.
  bool active_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_STREAM_H_
