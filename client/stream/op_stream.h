#ifndef FARHAND_CLIENT_STREAM_OP_STREAM_H_
#define FARHAND_CLIENT_STREAM_OP_STREAM_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/mutex.h"
#include "worker_cache/calls/worker_interface.h"
#include "worker_cache/grpc/polled_queue.h"
#include "worker_cache/transport/retry.h"

namespace farhand::internal {

// A session's op stream to one worker, which outlasts broken connections. It
// keeps each batch until the worker acknowledges it. After a break it dials a
// new Run call, and both sides repeat what the other has missed. So each batch
// is applied once, and each reply arrives once. Thread-safe; own it through a
// shared_ptr, and call it with no lock held.
//
//   dialling -> welcomed -> (call breaks) -> backing off -> dialling ...
//
// The stream ends for good when the worker says that the session is gone,
// refuses connections for two seconds, or is silent for most of its lease. The
// lease is how long the worker keeps a silent client's session. A timer ticks
// kTicksInLease times in each lease, to send heartbeats and measure silence.
class OpStream : public std::enable_shared_from_this<OpStream> {
 public:
  struct Options {
    std::shared_ptr<WorkerInterface> worker;
    std::string label;
    // Heartbeats run on this queue's thread, so they depend on none of the
    // program's own threads.
    std::shared_ptr<PolledQueue> queue;
    v1::Hello hello;
    absl::Duration lease;  // Used until a Welcome states the lease.
  };

  // `responses` gets a Welcome first, and another after each break. Its Close()
  // has an error that names the worker and the cause.
  OpStream(Options options, SinkPtr<v1::RunResponse> responses);

  void Start();
  // Call in the order of the batches' sequence numbers.
  void Send(v1::RunRequest batch) ABSL_LOCKS_EXCLUDED(mu_);
  void Close(const absl::Status& reason) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Dial() ABSL_LOCKS_EXCLUDED(mu_);
  void OnResponse(v1::RunResponse response) ABSL_LOCKS_EXCLUDED(mu_);
  void OnCallEnd(const absl::Status& status) ABSL_LOCKS_EXCLUDED(mu_);
  // Given the status with which a call ended, returns when to dial again, or
  // the error with which the stream must end.
  absl::StatusOr<absl::Time> Judge(const absl::Status& status)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Finish(const absl::Status& status) ABSL_LOCKS_EXCLUDED(mu_);

  // Sends the batches that have not gone out on the current call, and a
  // heartbeat if one is due. Does nothing if another thread is already sending.
  void Transmit() ABSL_LOCKS_EXCLUDED(mu_);
  std::optional<v1::RunRequest> TakeNext() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  // Schedules the next tick. The chain of ticks stops once `lease` differs from
  // `lease_`, because a changed lease starts a chain of its own.
  void ScheduleTick(absl::Duration lease);
  void Tick(absl::Duration lease) ABSL_LOCKS_EXCLUDED(mu_);

  const Options options_;
  // Needs no lock: one call or one redial timer is pending at a time, and only
  // its callbacks use this sink.
  SinkPtr<v1::RunResponse> responses_;

  Mutex mu_;
  absl::Status closed_ ABSL_GUARDED_BY(mu_);
  absl::Duration lease_ ABSL_GUARDED_BY(mu_);
  std::optional<v1::SessionRef> session_ ABSL_GUARDED_BY(mu_);
  // Rises with each call, so that the worker can ignore earlier calls.
  uint64_t epoch_ ABSL_GUARDED_BY(mu_) = 0;
  SinkPtr<v1::RunRequest> call_ ABSL_GUARDED_BY(mu_);
  bool call_is_welcomed_ ABSL_GUARDED_BY(mu_) = false;

  std::deque<v1::RunRequest> unacknowledged_ ABSL_GUARDED_BY(mu_);
  // How many of `unacknowledged_` have gone out on the current call.
  size_t sent_on_this_call_ ABSL_GUARDED_BY(mu_) = 0;
  bool heartbeat_due_ ABSL_GUARDED_BY(mu_) = false;
  bool odd_tick_ ABSL_GUARDED_BY(mu_) = false;
  bool transmitting_ ABSL_GUARDED_BY(mu_) = false;
  // Set once the batch with the goodbye has been queued.
  bool leaving_ ABSL_GUARDED_BY(mu_) = false;
  uint64_t replies_received_ ABSL_GUARDED_BY(mu_) = 0;

  int silent_ticks_ ABSL_GUARDED_BY(mu_) = 0;
  absl::Status last_break_ ABSL_GUARDED_BY(mu_);
  absl::Time give_up_refusals_at_ ABSL_GUARDED_BY(mu_) = absl::InfiniteFuture();
  Backoff backoff_ ABSL_GUARDED_BY(mu_);
  Canceller stop_backing_off_ ABSL_GUARDED_BY(mu_);
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_STREAM_OP_STREAM_H_
