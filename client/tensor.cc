#include "client/tensor.h"

#include "absl/base/no_destructor.h"
#include "base/errors.h"
#include "client/session_core.h"

namespace farhand {
namespace {

const internal::DeviceInfo& OrBlank(const internal::DevicePtr& info) {
  static const absl::NoDestructor<internal::DeviceInfo> kBlank;
  return info != nullptr ? *info : *kBlank;
}

}  // namespace

const std::string& Device::name() const { return OrBlank(info_).name; }
const std::string& Device::address() const { return OrBlank(info_).address; }
int64_t Device::memory_limit() const { return OrBlank(info_).memory_limit; }

const internal::TensorHandle& Tensor::handle() const {
  static const absl::NoDestructor<internal::HandlePtr> kEmpty(
      internal::TensorHandle::Failed(
          internal::HandleId(0),
          internal::Invalid("the Tensor is empty: it was never assigned, or "
                            "was moved from")));
  return handle_ != nullptr ? *handle_ : **kEmpty;
}

DType Tensor::dtype() const { return handle().spec().dtype; }
const Shape& Tensor::shape() const { return handle().spec().shape; }
absl::Status Tensor::status() const { return handle().status(); }

Device Tensor::device() const {
  return session_ != nullptr ? internal::SessionCore::Wrap(*device_) : Device();
}

Tensor Tensor::To(const Device& device) const {
  return session_ != nullptr ? session_->Move(*this, device) : *this;
}

absl::Status Tensor::Wait(absl::Duration timeout) const {
  return session_ != nullptr
             ? session_->Wait(*this, internal::DeadlineAfter(timeout)).status()
             : status();
}

absl::StatusOr<HostTensor> Tensor::Fetch(absl::Duration timeout) const {
  if (session_ == nullptr) return status();
  return session_->Fetch(*this, internal::DeadlineAfter(timeout));
}

}  // namespace farhand
