#include "tensor/host_tensor.h"

#include "base/errors.h"
#include "tensor/dtype_kind.h"
#include "tensor/tensor_spec.h"

namespace farhand {

using internal::Invalid;

absl::StatusOr<HostTensor> HostTensor::Borrow(
    DType dtype, Shape shape, absl::Span<const std::byte> bytes,
    std::shared_ptr<const void> owner) {
  internal::TensorSpec spec = {dtype, std::move(shape)};
  FARHAND_RETURN_IF_ERROR(spec.Validate());
  if (std::cmp_not_equal(spec.bytes(), bytes.size())) {
    return Invalid(spec.ToString(), " takes ", spec.bytes(), " bytes, but ",
                   bytes.size(), " were given");
  }
  const int alignment = internal::PartWidth(dtype);
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignment != 0) {
    return Invalid(DTypeName(dtype), " elements must be aligned to ", alignment,
                   " bytes");
  }
  return HostTensor(dtype, std::move(spec.shape), bytes, std::move(owner));
}

absl::Status HostTensor::WrongDType(DType wanted) const {
  return Invalid("the tensor holds ", DTypeName(dtype_), ", not ",
                 DTypeName(wanted));
}

}  // namespace farhand
