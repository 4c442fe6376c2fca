// Streams, and the order that they and events put on work.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_STREAMS_H_
#define FARHAND_TESTS_SUPPORT_CUDA_STREAMS_H_

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tests/support/cuda/ptx/memory.h"

namespace farhand::internal::stand_in {

// The point in a stream after its first `count` pieces of work.
struct Position {
  int stream = 0;
  int64_t count = 0;
};

// A vector clock: for each stream, how much of its work is sure to have ended
// before some moment, however the streams are scheduled.
class Clock {
 public:
  bool Covers(Position position) const {
    return position.count <= (position.stream < std::ssize(counts_)
                                  ? counts_[position.stream]
                                  : 0);
  }
  bool Covers(const Clock& other) const {
    for (int stream = 0; stream < std::ssize(other.counts_); ++stream) {
      if (!Covers({stream, other.counts_[stream]})) return false;
    }
    return true;
  }

  void Join(Position position) {
    if (position.stream >= std::ssize(counts_))
      counts_.resize(position.stream + 1);
    counts_[position.stream] =
        std::max(counts_[position.stream], position.count);
  }
  void Join(const Clock& other) {
    for (int stream = 0; stream < std::ssize(other.counts_); ++stream)
      Join({stream, other.counts_[stream]});
  }

 private:
  std::vector<int64_t> counts_;
};

// A position, and all that is sure to have ended when its stream reaches it.
struct Moment {
  Position position;
  Clock clock;
};

struct Work {
  std::string name;
  // What the GPU does, if anything. It is called without the runtime's lock.
  std::function<absl::Status(ptx::GlobalMemory&)> run;
  // Only a copy may use another GPU's memory without being granted access.
  bool is_copy = false;
  // Called with the lock, once the work has ended.
  std::function<void()> on_end;
  std::optional<Position> awaits;  // In another stream.
  Moment end;                      // Set when it is queued.
};

struct Stream {
  int gpu = 0;
  bool destroyed = false;
  Moment tail;  // After all the work that was ever queued.
  std::deque<Work> queue;
  int64_t ended = 0;
  bool running = false;  // Whether a thread is running work taken from `queue`.
};

}  // namespace farhand::internal::stand_in

#endif  // FARHAND_TESTS_SUPPORT_CUDA_STREAMS_H_
