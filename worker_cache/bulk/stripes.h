// A network often limits each connection, by a rate or by a window that a long
// link cannot fill. So a large tensor is cut into "stripes", which travel side
// by side, each in a call of its own.

#ifndef FARHAND_WORKER_CACHE_BULK_STRIPES_H_
#define FARHAND_WORKER_CACHE_BULK_STRIPES_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "base/future.h"
#include "base/mutex.h"
#include "base/stopwatch.h"
#include "worker_cache/bulk/link_gauge.h"
#include "worker_cache/calls/worker_interface.h"

namespace farhand::internal {

inline constexpr int64_t kChunkBytes = 1 << 20;
// The most stripes that a worker accepts for one tensor.
inline constexpr uint32_t kMostStripes = 16;

// Some of a tensor's bytes; by default, all. `end` may lie past the tensor's.
struct ByteRange {
  bool empty() const { return begin >= end; }

  uint64_t begin = 0;
  uint64_t end = UINT64_MAX;
};

// Cuts a tensor as WriteRequest.stripes describes.
std::vector<ByteRange> CutIntoStripes(int64_t size, uint32_t count);

// How one tensor travels, through all attempts.
struct Route {
  static Route For(int64_t size, std::shared_ptr<LinkGauge> gauge);

  // Null if the worker is in this process, or too old for stripes. The calls
  // are then as plain as in the first version of the protocol.
  std::shared_ptr<LinkGauge> gauge;
  std::vector<ByteRange> stripes = {ByteRange()};
  bool first_attempt = true;
};

// The calls that carry one tensor's stripes, which stand or fall together: the
// first to fail cancels the others. Whatever works for the calls shares this
// object, and its destructor reports their outcome. Thread-safe.
class StripeCalls {
 public:
  StripeCalls(Route route, CallDone done)
      : route_(std::move(route)), done_(std::move(done)) {}
  StripeCalls(const StripeCalls&) = delete;
  StripeCalls& operator=(const StripeCalls&) = delete;
  ~StripeCalls();

  const Route& route() const { return route_; }
  absl::Duration age() const { return stopwatch_.elapsed(); }

  void Add(Canceller call) { stop_->OnResolved(std::move(call)); }
  // Cancels all the calls, and does not keep this object alive.
  Canceller canceller() const;

  // Call as each call ends, with the offset that its stripe has reached.
  void NoteEnd(const absl::Status& status, uint64_t reached)
      ABSL_LOCKS_EXCLUDED(mu_);

 private:
  const Route route_;
  const Stopwatch stopwatch_;
  CallDone done_;
  const std::shared_ptr<Completion> stop_ = std::make_shared<Completion>();

  Mutex mu_;
  absl::Status status_ ABSL_GUARDED_BY(mu_);
  uint64_t progress_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_BULK_STRIPES_H_
