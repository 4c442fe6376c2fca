#ifndef FARHAND_DEVICE_STREAM_H_
#define FARHAND_DEVICE_STREAM_H_

#include <deque>
#include <memory>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "base/future.h"
#include "base/strand.h"
#include "tensor/buffer.h"

namespace farhand::internal {

// Resolves when a piece of work has finished on its device.
using Event = Completion;

// An ordered queue of work on a device. Thread-safe; own it through a
// shared_ptr.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  struct Work {
    std::vector<BufferPtr> reads;
    std::vector<BufferPtr> writes;  // Not yet visible to any other thread.
    absl::AnyInvocable<absl::Status() &&> run;
  };

  // Work runs on `threads`.
  explicit Stream(std::shared_ptr<ThreadPool> threads);

  // Queues `work` behind this stream's earlier work, and behind whatever fills
  // its `reads` on any stream; if that fails, so does this. No thread sleeps
  // meanwhile. The buffers are kept until just before the event resolves, so
  // their memory cannot be reused while it is in use.
  std::shared_ptr<Event> Launch(Work work);

 private:
  struct Entry {
    Work work;
    std::shared_ptr<Event> finished;
  };

  // Runs entries until one has to wait for another stream.
  void Pump();

  const std::shared_ptr<Strand> strand_;

  // On the strand.
  std::deque<Entry> queue_;
  bool stalled_ = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_STREAM_H_
