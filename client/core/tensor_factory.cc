#include "client/core/tensor_factory.h"

#include <utility>

#include "base/errors.h"
#include "client/core/session_core.h"

namespace farhand::internal {

Tensor TensorFactory::Issued(const DeviceInfo& device, HandlePtr handle,
                             bool maybe_strided) const {
  return TensorAccess::Wrap(core_.shared_from_this(), device, std::move(handle),
                            maybe_strided);
}

Tensor TensorFactory::Failed(const DeviceInfo& device, const TensorSpec& spec,
                             absl::Status error, bool maybe_strided) const {
  auto handle = std::make_shared<TensorHandle>(HandleId(0), spec,
                                               std::make_shared<Place>());
  handle->Fail(std::move(error));
  return Issued(device, std::move(handle), maybe_strided);
}

Tensor TensorFactory::IssuedOrFailed(const DeviceInfo& device,
                                     const TensorSpec& spec,
                                     absl::StatusOr<HandlePtr> handle) const {
  return handle.ok() ? Issued(device, *std::move(handle))
                     : Failed(device, spec, handle.status());
}

bool TensorFactory::Made(const Tensor& tensor) const {
  return TensorAccess::core(tensor).get() == &core_;
}

absl::Status TensorFactory::CheckUsable(const Tensor& tensor) const {
  FARHAND_RETURN_IF_ERROR(HandleOf(tensor)->status());
  return Made(tensor) ? absl::OkStatus()
                      : Invalid("the tensor belongs to another session");
}

}  // namespace farhand::internal
