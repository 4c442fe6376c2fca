#ifndef FARHAND_PYTHON_NATIVE_APPLY_H_
#define FARHAND_PYTHON_NATIVE_APPLY_H_

#include <string_view>

#include "absl/types/span.h"
#include "python/native/convert.h"

namespace farhand::internal::python {

// Issues an op on arrays, numbers, or anything that asarray() takes. `device`
// may be null, unless there are no inputs.
Tensors Apply(std::string_view op, absl::Span<const nb::handle> inputs,
              const Attrs& attrs = {}, const SessionDevice* device = nullptr);

// `target op= other`.
void ApplyInPlace(std::string_view op, nb::handle target, nb::handle other);

}  // namespace farhand::internal::python

#endif  // FARHAND_PYTHON_NATIVE_APPLY_H_
