#include "python/native/convert.h"

#include <algorithm>
#include <array>
#include <complex>

#include "absl/container/fixed_array.h"
#include "base/errors.h"
#include "nanobind/stl/string.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal::python {

namespace {

// NumPy's limit on axes. It also ends the walk of a list that holds itself.
constexpr int kDeepestNesting = 64;

// The same walk in Python would take half as long as converting the list does.
// This one runs no Python code, so nothing can change a list meanwhile.
bool HoldsOnly(PyObject* object, absl::Span<const PyObject* const> types,
               int depth) {
  const bool is_list = PyList_CheckExact(object);
  if (!is_list && !PyTuple_CheckExact(object))
    return std::ranges::find(types, nb::handle(object).type().ptr()) !=
           types.end();
  if (depth == kDeepestNesting) return false;
  const auto item_at = is_list ? PyList_GetItem : PyTuple_GetItem;
  const PyTypeObject* accepted = nullptr;  // Neighbours mostly share a type.
  for (Py_ssize_t i = 0, size = Py_SIZE(object); i < size; ++i) {
    PyObject* const item = item_at(object, i);
    if (Py_TYPE(item) == accepted) continue;
    if (!HoldsOnly(item, types, depth + 1)) return false;
    if (!PyList_CheckExact(item) && !PyTuple_CheckExact(item))
      accepted = Py_TYPE(item);
  }
  return true;
}

// They are never freed.
std::array<nb::handle, kNumDTypes> dtype_objects;

Scalar IntegerScalar(nb::handle integer, bool may_round) {
  int overflow = 0;
  const int64_t small = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow == 0) return small;
  if (uint64_t large = 0; nb::try_cast(integer, large)) return large;
  if (!may_round)
    Raise(PyExc_OverflowError, "the Python int does not fit 64 bits");
  const double rounded = PyLong_AsDouble(integer.ptr());
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return rounded;
}

}  // namespace

Array* AsArray(nb::handle object) {
  static const nb::handle kType = nb::type<Array>();
  // Array.__new__() makes one that holds nothing.
  return object.type().is(kType) && nb::inst_ready(object)
             ? nb::inst_ptr<Array>(object)
             : nullptr;
}

std::optional<Scalar> AsScalar(nb::handle object, bool may_round) {
  PyObject* const raw = object.ptr();
  if (PyFloat_CheckExact(raw)) return PyFloat_AsDouble(raw);
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return IntegerScalar(object, may_round);
  if (PyComplex_CheckExact(raw))
    return std::complex(PyComplex_RealAsDouble(raw),
                        PyComplex_ImagAsDouble(raw));
  return std::nullopt;
}

void SetDTypes(const nb::tuple& dtypes) {
  for (const nb::handle dtype : dtypes) {
    const auto name = nb::cast<std::string>(dtype.attr("name"));
    for (size_t i = 0; i < kAllDTypes.size(); ++i) {
      if (DTypeName(kAllDTypes[i]) == name)
        dtype_objects[i] = nb::borrow(dtype).release();
    }
  }
}

nb::object FromDType(DType dtype) {
  return nb::borrow(dtype_objects[static_cast<int>(dtype) - 1]);
}

DType ToDType(nb::handle dtype) {
  for (size_t i = 0; i < dtype_objects.size(); ++i) {
    if (dtype.is(dtype_objects[i])) return kAllDTypes[i];
  }
  Raise(PyExc_TypeError, absl::StrCat("unexpected argument of type ",
                                      nb::inst_name(dtype).c_str()));
}

nb::tuple FromShape(const Shape& shape) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(shape)));
  for (Py_ssize_t i = 0; i < std::ssize(shape); ++i)
    PyTuple_SetItem(tuple.ptr(), i, PyLong_FromLongLong(shape[i]));
  return tuple;
}

Shape ToShape(nb::handle integers) {
  Shape shape;
  for (const nb::handle integer : integers)
    shape.push_back(AsIndex(integer, PyExc_ValueError));
  return shape;
}

Attrs ToAttrs(const nb::dict& attrs) {
  Attrs converted;
  for (const auto [name, value] : attrs) {
    if (value.is_none()) continue;
    if (const std::optional<Scalar> scalar = AsScalar(value, false)) {
      converted.emplace(nb::cast<std::string>(name), *scalar);
    } else if (nb::isinstance<nb::tuple>(value)) {
      converted.emplace(nb::cast<std::string>(name), ToShape(value));
    } else {
      converted.emplace(nb::cast<std::string>(name), ToDType(value));
    }
  }
  return converted;
}

nb::object ToArray(nb::handle object, const Array* neighbour,
                   nb::handle dtype) {
  nb::object array = CallPackage(
      "farhand._operands", "upload_operand",
      nb::make_tuple(
          object, dtype,
          neighbour != nullptr ? nb::cast(DeviceOf(*neighbour)) : nb::none()));
  if (AsArray(array) == nullptr) Raise(PyExc_TypeError, "expected an array");
  return array;
}

bool HoldsOnlyTypes(nb::handle object, const nb::tuple& types) {
  // Reading the tuple for each item would cost more than all the rest.
  absl::FixedArray<const PyObject*> pointers(types.size());
  for (Py_ssize_t i = 0; i < std::ssize(pointers); ++i)
    pointers[i] = PyTuple_GetItem(types.ptr(), i);
  return HoldsOnly(object.ptr(), pointers, 0);
}

}  // namespace farhand::internal::python
