#ifndef FARHAND_WORKER_CACHE_CALLS_WORKER_INTERFACE_H_
#define FARHAND_WORKER_CACHE_CALLS_WORKER_INTERFACE_H_

#include <cstdint>
#include <functional>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "proto/worker.pb.h"
#include "worker_cache/calls/sink.h"

namespace farhand::internal {

// Cancels an operation. Calling it after the operation has ended is harmless.
using Canceller = std::function<void()>;

template <typename Request>
Canceller CancellerFor(SinkPtr<Request> call) {
  return [call = std::move(call)] {
    call->Close(absl::CancelledError("cancelled"));
  };
}

using StatusCallback = absl::AnyInvocable<void(absl::Status) &&>;

// Reports how a call ended. `progress` rises as more of a tensor's bytes are
// known to have arrived, through this call or earlier attempts.
using CallDone = absl::AnyInvocable<void(absl::Status, uint64_t progress) &&>;

// How many connections Write and Read calls to one worker are spread over.
inline constexpr int kBulkConnections = 4;

// The service of worker.proto, as a worker implements it and as its callers see
// it. Thread-safe; no method blocks. Transports enforce the deadlines.
class WorkerInterface {
 public:
  using DescribeCallback =
      absl::AnyInvocable<void(absl::StatusOr<v1::DescribeResponse>) &&>;

  virtual ~WorkerInterface() = default;

  // Calls `done` once. While the worker is unavailable, tries again until the
  // deadline. For a worker from a GrpcWorkerCache, `done` runs on the callback
  // pool.
  virtual Canceller Describe(absl::Time deadline, DescribeCallback done) = 0;

  // Each starts a call, and returns the sink for its requests. Over a network,
  // the responses of all calls to one worker come on one thread.
  virtual SinkPtr<v1::RunRequest> Run(SinkPtr<v1::RunResponse> responses,
                                      absl::Time deadline) = 0;
  virtual SinkPtr<v1::PushRequest> Push(SinkPtr<v1::PushResponse> responses,
                                        absl::Time deadline) = 0;
  virtual SinkPtr<v1::WriteRequest> Write(SinkPtr<v1::WriteResponse> responses,
                                          absl::Time deadline) = 0;
  virtual SinkPtr<v1::ReadRequest> Read(SinkPtr<v1::ReadResponse> responses,
                                        absl::Time deadline) = 0;
  virtual SinkPtr<v1::InspectRequest> Inspect(
      SinkPtr<v1::InspectResponse> responses, absl::Time deadline) = 0;

  // Tells a transport the worker's lease: how long the worker keeps a silent
  // client's session. Later calls fail as Unavailable if their connection is
  // silent for a third of the lease.
  virtual void SetLease(absl::Duration /*lease*/) {}

  // Tells a transport that nobody needs the worker any more, though references
  // to it remain. The transport then keeps only what the calls in flight need.
  virtual void Disconnect() {}
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_CALLS_WORKER_INTERFACE_H_
