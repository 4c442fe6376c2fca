#ifndef FARHAND_WORKER_CACHE_WORKER_INTERFACE_H_
#define FARHAND_WORKER_CACHE_WORKER_INTERFACE_H_

#include <functional>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "proto/worker.pb.h"
#include "worker_cache/sink.h"

namespace farhand::internal {

// Ends something early. Harmless once that has ended.
using Canceller = std::function<void()>;

// The service of worker.proto, as a worker implements it and as its callers see
// it. Thread-safe; no method blocks. Transports enforce the deadlines.
class WorkerInterface {
 public:
  using DescribeCallback =
      absl::AnyInvocable<void(absl::StatusOr<v1::DescribeResponse>) &&>;

  virtual ~WorkerInterface() = default;

  // Calls `done` once. While the worker is unavailable it tries again, until
  // the deadline. Through the cache, `done` runs on the callback pool.
  virtual Canceller Describe(absl::Time deadline, DescribeCallback done) = 0;

  // Each starts a call, and returns the sink for its requests.
  virtual SinkPtr<v1::RunRequest> Run(SinkPtr<v1::RunResponse> responses,
                                      absl::Time deadline) = 0;
  virtual SinkPtr<v1::PushRequest> Push(SinkPtr<v1::PushResponse> responses,
                                        absl::Time deadline) = 0;
  virtual SinkPtr<v1::WriteRequest> Write(SinkPtr<v1::WriteResponse> responses,
                                          absl::Time deadline) = 0;
  virtual SinkPtr<v1::ReadRequest> Read(SinkPtr<v1::ReadResponse> responses,
                                        absl::Time deadline) = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_CACHE_WORKER_INTERFACE_H_
