#include <algorithm>

#include "absl/container/fixed_array.h"
#include "absl/types/span.h"
#include "base/version.h"
#include "python/native/bindings.h"

namespace farhand::internal::python {
namespace {

// NumPy's limit on axes. It also ends the walk of a list that holds itself.
constexpr int kDeepestNesting = 64;

// Whether `object` has exactly one of `types`, or is a list or tuple of such
// objects at any depth. The same walk in Python would take half as long as
// converting the list does. This one runs no Python code, so nothing can change
// a list meanwhile.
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

bool HoldsOnlyTypes(nb::handle object, const nb::tuple& types) {
  // Reading the tuple for each item would cost more than all the rest.
  absl::FixedArray<const PyObject*> pointers(types.size());
  for (Py_ssize_t i = 0; i < std::ssize(pointers); ++i)
    pointers[i] = PyTuple_GetItem(types.ptr(), i);
  return HoldsOnly(object.ptr(), pointers, 0);
}

}  // namespace
}  // namespace farhand::internal::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's choice.
NB_MODULE(_core, module) {
  namespace python = farhand::internal::python;
  // Programs may well exit with arrays alive.
  nanobind::set_leak_warnings(false);
  module.attr("release") = farhand::internal::kRelease.data();
  python::BindSession(module);
  python::BindArray(module);
  python::BindTransfers(module);
  python::BindStorage(module);
  python::BindDlpack(module);
  module.def("holds_only", python::HoldsOnlyTypes, nanobind::arg().none(),
             nanobind::arg());
}
