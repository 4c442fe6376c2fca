#ifndef FARHAND_WORKER_CACHE_BULK_PACER_H_
#define FARHAND_WORKER_CACHE_BULK_PACER_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/time/time.h"
#include "base/mutex.h"
#include "base/stopwatch.h"
#include "proto/worker.pb.h"

namespace farhand::internal {

// Keeps as many of one call's chunks on their way as the link can hold, and no
// more. gRPC reads a socket for as long as data keeps coming, and its thread
// does nothing else meanwhile. So whatever a sender piles up beyond that delays
// the small ops of all the receiver's clients. Thread-safe.
class Pacer {
 public:
  // `stripes` calls share the link. `send` is called for one chunk at a time.
  Pacer(absl::AnyInvocable<void(v1::Chunk)> send, size_t stripes)
      : send_(std::move(send)), stripes_(stripes) {}

  // Sets the round trip of an empty message. Zero means that it is unknown.
  void Expect(absl::Duration round_trip) ABSL_LOCKS_EXCLUDED(mu_);
  // Sends the chunk after those added before it, once there is room.
  void Add(v1::Chunk chunk) ABSL_LOCKS_EXCLUDED(mu_);
  // Notes that the receiver has stored one more chunk.
  void Confirm() ABSL_LOCKS_EXCLUDED(mu_);
  // Calls `then` once every chunk that was added has been sent. Call it once.
  void WhenAllSent(absl::AnyInvocable<void() &&> then) ABSL_LOCKS_EXCLUDED(mu_);
  // Drops the chunks that wait, and all that are added later.
  void Stop() ABSL_LOCKS_EXCLUDED(mu_);

  // The least time in which a chunk was confirmed; at first, infinite.
  absl::Duration quickest() const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void SendDue() ABSL_LOCKS_EXCLUDED(mu_);
  absl::Duration RoundTrip() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  // Only the thread that has set `sending_` gets chunks. It clears that flag
  // when none is due.
  std::optional<v1::Chunk> TakeDue(bool sending) ABSL_LOCKS_EXCLUDED(mu_);

  absl::AnyInvocable<void(v1::Chunk)> send_;
  const size_t stripes_;

  mutable Mutex mu_;
  std::deque<v1::Chunk> waiting_ ABSL_GUARDED_BY(mu_);
  std::deque<Stopwatch> unconfirmed_ ABSL_GUARDED_BY(mu_);
  absl::AnyInvocable<void() &&> when_all_sent_ ABSL_GUARDED_BY(mu_);
  absl::Duration expected_ ABSL_GUARDED_BY(mu_);
  std::optional<absl::Duration> quickest_ ABSL_GUARDED_BY(mu_);
  bool sending_ ABSL_GUARDED_BY(mu_) = false;
  bool stopped_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_BULK_PACER_H_
