#ifndef FARHAND_CLIENT_CORE_DATA_MOVER_H_
#define FARHAND_CLIENT_CORE_DATA_MOVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/call_types.h"
#include "client/core/device_copier.h"
#include "client/core/membership.h"
#include "client/core/op_issuer.h"
#include "client/core/tensor_factory.h"
#include "device/cpu/host_allocator.h"
#include "device/memory_pool.h"
#include "tensor/host_tensor.h"

namespace farhand::internal {

// Moves a session's tensors from one device to another, and to this process. A
// fetch of up to kMaxInlineBytes travels inside the op stream, and a larger one
// in a bulk call. Thread-safe.
class DataMover {
 public:
  DataMover(Dispatcher& dispatcher, const Membership& members,
            const TensorFactory& tensors, const DeviceCopier& copier,
            OpIssuer& ops);

  // See Tensor::To().
  Tensor Move(const Tensor& tensor, const Device& device);

  // Blocks until the tensor exists, and returns its address.
  absl::StatusOr<v1::RemoteHandle> Wait(const Tensor& tensor,
                                        absl::Time deadline);

  // See Tensor::Fetch().
  absl::StatusOr<HostTensor> Fetch(const Tensor& tensor, absl::Time deadline,
                                   const Progress& progress = nullptr);

  // Frees the memory that is kept for later fetches, and keeps no more.
  void ReleaseIdleMemory() { fetch_allocator_->StopKeeping(); }

 private:
  // These take a row-major tensor.
  absl::StatusOr<HostTensor> FetchSmall(const Tensor& tensor,
                                        absl::Time deadline);
  absl::StatusOr<HostTensor> FetchLarge(const Tensor& tensor,
                                        absl::Time deadline,
                                        const Progress& progress);
  // `start` is from ClientLog::Now().
  void LogFetch(const Tensor& tensor, int64_t start) const;

  Dispatcher& dispatcher_;
  const Membership& members_;
  const TensorFactory& tensors_;
  const DeviceCopier& copier_;
  OpIssuer& ops_;

  // Fetched tensors take their memory from this pool, which they may outlive.
  HostAllocator* const fetch_allocator_;  // Owned by `fetch_memory_`.
  const std::shared_ptr<MemoryPool> fetch_memory_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_DATA_MOVER_H_
