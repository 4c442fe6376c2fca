// Issues an op in the session that its inputs belong to. The functions of
// client/ops.h, nn.h and linalg.h are each one call to these.

#ifndef FARHAND_CLIENT_CORE_APPLY_H_
#define FARHAND_CLIENT_CORE_APPLY_H_

#include <array>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/call_types.h"
#include "client/core/tensor_access.h"
#include "client/trace/caller_scope.h"

namespace farhand::internal {

// An error means that the call was refused, and nothing was issued.
absl::StatusOr<Tensors> ApplyOrRefuse(std::string_view op,
                                      absl::Span<const Operand> inputs,
                                      const Attrs& attrs);

// For an op with one output. A refusal becomes the error of the result. For
// `caller`, see CallerScope.
Tensor Apply(std::string_view op, absl::Span<const Operand> inputs,
             const Attrs& attrs = {},
             const void* caller = __builtin_return_address(0));

// The same for an op with one input and several outputs.
template <size_t kOutputs>
std::array<Tensor, kOutputs> ApplyMany(
    std::string_view op, const Tensor& x, const Attrs& attrs = {},
    const void* caller = __builtin_return_address(0)) {
  const CallerScope scope(caller);
  const absl::StatusOr<Tensors> outputs = ApplyOrRefuse(op, {x}, attrs);
  std::array<Tensor, kOutputs> tensors;
  for (size_t i = 0; i < kOutputs; ++i) {
    tensors[i] =
        outputs.ok() ? (*outputs)[i] : TensorAccess::Refused(outputs.status());
  }
  return tensors;
}

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_APPLY_H_
