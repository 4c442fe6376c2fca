#include "client/tensor.h"

#include "absl/base/no_destructor.h"
#include "base/deadline_scope.h"
#include "client/core/session_core.h"
#include "client/trace/caller_scope.h"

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

DType Tensor::dtype() const { return internal::HandleOf(*this)->spec().dtype; }

const Shape& Tensor::shape() const {
  return internal::HandleOf(*this)->spec().shape;
}

absl::Status Tensor::status() const {
  return internal::HandleOf(*this)->status();
}

Device Tensor::device() const {
  return session_ != nullptr ? internal::TensorAccess::Wrap(*device_)
                             : Device();
}

Tensor Tensor::To(const Device& device) const {
  const internal::CallerScope caller;
  return session_ != nullptr ? session_->data().Move(*this, device) : *this;
}

absl::Status Tensor::Wait(absl::Duration timeout) const {
  const internal::CallerScope caller;
  if (session_ == nullptr) return status();
  return session_->data()
      .Wait(*this, internal::DeadlineAfter(timeout))
      .status();
}

absl::StatusOr<HostTensor> Tensor::Fetch(absl::Duration timeout) const {
  const internal::CallerScope caller;
  if (session_ == nullptr) return status();
  return session_->data().Fetch(*this, internal::DeadlineAfter(timeout));
}

}  // namespace farhand
