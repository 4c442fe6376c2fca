#include "client/core/tensor_access.h"

#include "absl/base/no_destructor.h"
#include "base/errors.h"

namespace farhand::internal {

Tensor TensorAccess::Wrap(std::shared_ptr<SessionCore> core,
                          const DeviceInfo& device, HandlePtr handle,
                          bool maybe_strided) {
  Tensor tensor;
  tensor.session_ = std::move(core);
  tensor.device_ = &device;
  tensor.handle_ = std::move(handle);
  tensor.maybe_strided_ = maybe_strided;
  return tensor;
}

Tensor TensorAccess::Refused(absl::Status error) {
  Tensor tensor;
  tensor.handle_ = TensorHandle::Failed(HandleId(0), std::move(error));
  return tensor;
}

const HandlePtr& TensorAccess::EmptyHandle() {
  static const absl::NoDestructor<HandlePtr> kEmpty(TensorHandle::Failed(
      HandleId(0), Invalid("the Tensor is empty: it was never assigned, or "
                           "was moved from")));
  return *kEmpty;
}

}  // namespace farhand::internal
