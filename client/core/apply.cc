#include "client/core/apply.h"

#include <utility>

#include "base/errors.h"
#include "client/core/session_core.h"

namespace farhand::internal {

absl::StatusOr<Tensors> ApplyOrRefuse(std::string_view op,
                                      absl::Span<const Operand> inputs,
                                      const Attrs& attrs) {
  for (const Operand& input : inputs) {
    const Tensor* const tensor = TensorOf(input);
    if (tensor == nullptr) continue;
    if (WasRefused(*tensor)) return HandleOf(*tensor)->status();
    return TensorAccess::core(*tensor)->ops().Call(op, inputs, attrs, nullptr);
  }
  return Invalid(op, ": at least one input must be a tensor");
}

Tensor Apply(std::string_view op, absl::Span<const Operand> inputs,
             const Attrs& attrs, const void* caller) {
  const CallerScope scope(caller);
  absl::StatusOr<Tensors> outputs = ApplyOrRefuse(op, inputs, attrs);
  return outputs.ok() ? std::move(outputs->front())
                      : TensorAccess::Refused(outputs.status());
}

}  // namespace farhand::internal
