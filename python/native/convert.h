// Python's values to and from the client's.

#ifndef FARHAND_PYTHON_NATIVE_CONVERT_H_
#define FARHAND_PYTHON_NATIVE_CONVERT_H_

#include <optional>

#include "client/binding/binding.h"
#include "python/native/array.h"

namespace farhand::internal::python {

// A device, with the session through which it is used.
struct SessionDevice {
  ParentOnly<Session> session;
  Device device;
};

inline SessionDevice DeviceOf(const Array& array) {
  return {ParentOnly(array.session()), array.device()};
}

// Null if it is something else.
Array* AsArray(nb::handle object);

// A Python bool, int, float or complex. NumPy's scalars are not, as they have a
// dtype. An int beyond 64 bits raises OverflowError, unless it `may_round`.
std::optional<Scalar> AsScalar(nb::handle object, bool may_round);

// NumPy's objects for the dtypes, in any order.
void SetDTypes(const nb::tuple& dtypes);
nb::object FromDType(DType dtype);
DType ToDType(nb::handle dtype);

nb::tuple FromShape(const Shape& shape);
Shape ToShape(nb::handle integers);

// Those that are None are left out.
Attrs ToAttrs(const nb::dict& attrs);

// Whether `object` has exactly one of `types`, or is a list or tuple of such
// objects at any depth.
bool HoldsOnlyTypes(nb::handle object, const nb::tuple& types);

// Uploads anything that asarray() takes, beside `neighbour` if there is one.
nb::object ToArray(nb::handle object, const Array* neighbour,
                   nb::handle dtype = nb::none());

}  // namespace farhand::internal::python

#endif  // FARHAND_PYTHON_NATIVE_CONVERT_H_
