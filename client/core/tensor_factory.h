#ifndef FARHAND_CLIENT_CORE_TENSOR_FACTORY_H_
#define FARHAND_CLIENT_CORE_TENSOR_FACTORY_H_

#include <memory>

#include "absl/status/status.h"
#include "client/core/tensor_access.h"

namespace farhand::internal {

// Makes the Tensors of one session, each of which keeps the session alive.
// Thread-safe.
class TensorFactory {
 public:
  explicit TensorFactory(std::enable_shared_from_this<SessionCore>& core)
      : core_(core) {}

  Tensor Issued(const DeviceInfo& device, HandlePtr handle,
                bool maybe_strided = false) const;

  // A tensor that no worker has heard of. Ops on it pass `error` on.
  Tensor Failed(const DeviceInfo& device, const TensorSpec& spec,
                absl::Status error, bool maybe_strided = false) const;

  // The first if `handle` is OK, and otherwise the second.
  Tensor IssuedOrFailed(const DeviceInfo& device, const TensorSpec& spec,
                        absl::StatusOr<HandlePtr> handle) const;

  // Whether `tensor` belongs to this session.
  bool Made(const Tensor& tensor) const;
  // OK if it does, and has not failed.
  absl::Status CheckUsable(const Tensor& tensor) const;

 private:
  std::enable_shared_from_this<SessionCore>& core_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_TENSOR_FACTORY_H_
