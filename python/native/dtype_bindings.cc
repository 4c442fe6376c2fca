// NumPy's dtype objects, and the promotion that ops/promotion.h defines.

#include <vector>

#include "ops/promotion.h"
#include "python/native/bindings.h"
#include "python/native/convert.h"

namespace farhand::internal::python {
namespace {

std::vector<DType> ToDTypes(nb::handle dtypes) {
  std::vector<DType> converted;
  for (const nb::handle dtype : dtypes) converted.push_back(ToDType(dtype));
  return converted;
}

}  // namespace

void BindDTypes(nb::module_& module) {
  module.def("set_dtypes", SetDTypes);
  module.def("common_dtype", [](nb::handle arrays, nb::handle numbers) {
    return FromDType(CommonDType(ToDTypes(arrays), ToDTypes(numbers)));
  });
}

}  // namespace farhand::internal::python
