#ifndef FARHAND_CLIENT_CORE_UPLOADER_H_
#define FARHAND_CLIENT_CORE_UPLOADER_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/call_types.h"
#include "client/core/membership.h"
#include "client/core/tensor_factory.h"
#include "device/cpu/host_allocator.h"
#include "device/memory_pool.h"
#include "tensor/host_tensor.h"

namespace farhand::internal {

// Moves data from this process to a session's workers, in one of three ways:
//
// - A tensor of up to kMaxInlineBytes is copied into the op stream.
// - A larger one is "staged": it is copied, and a bulk call sends the copy in
//   the background.
// - One that is too large to stage, or finds the staging memory full, is sent
//   from where it lies while the caller waits. So is one with a deadline, whose
//   caller wants to know whether it was met.
//
// Thread-safe.
class Uploader {
 public:
  Uploader(Dispatcher& dispatcher, const Membership& members,
           const TensorFactory& tensors);

  // See Session::Upload().
  Tensor Upload(const HostTensor& tensor, const Device& device,
                absl::Time deadline, const Progress& progress = nullptr);

  // Frees the memory that is kept for later uploads, and keeps no more.
  void ReleaseIdleMemory() { staging_allocator_->StopKeeping(); }

 private:
  // Without `data`, the caller must send that in a Write, or abort the receive.
  absl::StatusOr<HandlePtr> IssueReceive(const DeviceInfo& device,
                                         const TensorSpec& spec,
                                         std::optional<std::string> data,
                                         absl::Time deadline);
  // Sends the data for such a receive. An error goes into its handle.
  void WriteLarge(const HostTensor& tensor, const DeviceInfo& device,
                  const HandlePtr& receive, absl::Time deadline,
                  const Progress& progress);
  // A copy of the tensor's bytes, if there is room for one.
  std::optional<absl::Cord> Stage(const HostTensor& tensor);

  Dispatcher& dispatcher_;
  const Membership& members_;
  const TensorFactory& tensors_;

  HostAllocator* const staging_allocator_;  // Owned by `staging_memory_`.
  const std::shared_ptr<MemoryPool> staging_memory_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_UPLOADER_H_
