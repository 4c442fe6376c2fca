#ifndef FARHAND_CLIENT_SESSION_CORE_H_
#define FARHAND_CLIENT_SESSION_CORE_H_

#include <memory>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/time/clock.h"
#include "client/dispatcher.h"
#include "client/session.h"
#include "client/topology.h"
#include "device/memory_pool.h"
#include "worker_cache/grpc_worker_cache.h"

namespace farhand::internal {

inline absl::Time DeadlineAfter(absl::Duration timeout) {
  return timeout == absl::InfiniteDuration() ? absl::InfiniteFuture()
                                             : absl::Now() + timeout;
}

// What a Session and its Tensors share, and all that they do. Thread-safe.
//
// It owns the session's threads, so they never hold a reference to it; they see
// only the Dispatcher.
class SessionCore : public std::enable_shared_from_this<SessionCore> {
 public:
  using Tensors = absl::InlinedVector<Tensor, 1>;

  static absl::StatusOr<Session> Connect(ClusterSpec cluster,
                                         GrpcWorkerCache::Options cache,
                                         const ConnectOptions& options);
  ~SessionCore();

  static Device Wrap(DevicePtr device) { return Device(std::move(device)); }

  const Topology& topology() const { return topology_; }
  const std::vector<Device>& devices() const { return devices_; }

  std::vector<WorkerStats> Stats(absl::Time deadline);
  void Close();

  // ---- Ops: promotion, placement and mirrors (session_ops.cc) ----

  // Issues a one-output op in the session of its inputs.
  static Tensor Apply(std::string_view op, absl::Span<const Operand> inputs,
                      const Attrs& attrs = {});

  // An error is a refusal at the call. `device` may be null.
  absl::StatusOr<Tensors> Call(std::string_view op,
                               absl::Span<const Operand> inputs,
                               const Attrs& attrs, const Device* device,
                               absl::Time deadline = absl::InfiniteFuture());

  Tensor Fill(Shape shape, Scalar value, DType dtype, const Device& device);

  // ---- Moving data (session_data.cc) ----

  Tensor Upload(const HostTensor& tensor, const Device& device,
                absl::Time deadline);
  Tensor Move(const Tensor& tensor, const Device& device);
  absl::StatusOr<v1::RemoteHandle> Wait(const Tensor& tensor,
                                        absl::Time deadline);
  absl::StatusOr<HostTensor> Fetch(const Tensor& tensor, absl::Time deadline);

 private:
  SessionCore(ClusterSpec cluster, GrpcWorkerCache::Options cache);

  // This session's entry for a device, which may have come from another
  // session.
  absl::StatusOr<const DevicePtr*> Resolve(const Device& device) const;

  static Tensor Refused(absl::Status error);
  // A tensor with `handle`, or else one with that error and `spec`.
  Tensor MakeTensor(const DevicePtr& device, absl::StatusOr<HandlePtr> handle,
                    const TensorSpec& spec);

  absl::StatusOr<const DevicePtr*> Place(absl::Span<const Operand> inputs,
                                         const Device* device) const;
  static absl::InlinedVector<DType, 4> OperandDTypes(
      const OpDef& op, absl::Span<const Operand> inputs);
  // `input` as a tensor of `dtype` on `device`.
  Tensor Materialize(const Operand& input, DType dtype,
                     const DevicePtr& device);

  // The tensor itself if it is row-major, and else a copy that is.
  Tensor Packed(const Tensor& tensor,
                absl::Time deadline = absl::InfiniteFuture());
  Tensor Transfer(const Tensor& tensor, const DevicePtr& device,
                  bool as_mirror);
  absl::StatusOr<HostTensor> FetchSmall(const Tensor& tensor,
                                        absl::Time deadline);
  absl::StatusOr<HostTensor> FetchLarge(const Tensor& tensor,
                                        absl::Time deadline);

  // First, so that it goes last: an embedded worker must not die on a thread of
  // `env_`.
  const std::shared_ptr<WorkerInterface> local_worker_;
  GrpcWorkerEnv env_;
  GrpcWorkerCache cache_;
  const std::shared_ptr<MemoryPool> fetch_memory_;

  // Set by Connect().
  Topology topology_;
  std::vector<Device> devices_;
  std::shared_ptr<Dispatcher> dispatcher_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_SESSION_CORE_H_
