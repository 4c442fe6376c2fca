#include "worker/payload.h"

#include "base/errors.h"
#include "proto/protocol.h"
#include "worker_cache/chunks.h"

namespace farhand::internal {
namespace {

absl::StatusOr<const StridedTensor*> Sendable(const TensorHandle& handle) {
  const StridedTensor* const value = handle.value();
  if (value == nullptr) {
    FARHAND_RETURN_IF_ERROR(handle.status());
    return absl::FailedPreconditionError(
        absl::StrCat("handle ", handle.id(), " is not ready on this worker"));
  }
  if (!value->IsRowMajor())
    return Invalid("handle ", handle.id(), " is not row-major");
  return value;
}

}  // namespace

absl::StatusOr<absl::Cord> BorrowPayload(const TensorHandle& handle) {
  FARHAND_ASSIGN_OR_RETURN(const StridedTensor* const value, Sendable(handle));
  return BorrowBytes(value->data(), value->spec.bytes(), value->buffer);
}

absl::StatusOr<std::string> CopyPayload(const TensorHandle& handle) {
  FARHAND_ASSIGN_OR_RETURN(const StridedTensor* const value, Sendable(handle));
  if (value->spec.bytes() > kMaxInlineBytes) {
    return Invalid("handle ", handle.id(), " has ", value->spec.bytes(),
                   " bytes, above the inline limit of ", kMaxInlineBytes);
  }
  return std::string(reinterpret_cast<const char*>(value->data()),
                     value->spec.bytes());
}

}  // namespace farhand::internal
