// The parts of farhand._core. Its stub says what each takes.

#ifndef FARHAND_PYTHON_NATIVE_BINDINGS_H_
#define FARHAND_PYTHON_NATIVE_BINDINGS_H_

#include "python/native/host.h"

namespace farhand::internal::python {

void BindArray(nb::module_& module);
void BindCollectives(nb::module_& module);
void BindDTypes(nb::module_& module);
void BindDlpack(nb::module_& module);
void BindSession(nb::module_& module);
void BindNamesAndFiles(nb::module_& module);
void BindProfile(nb::module_& module);
void BindTorch(nb::module_& module);
void BindTransfers(nb::module_& module);
void BindViews(nb::module_& module);

}  // namespace farhand::internal::python

#endif  // FARHAND_PYTHON_NATIVE_BINDINGS_H_
