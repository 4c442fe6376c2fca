// Subscripts. Integers, slices, None and the ellipsis are done here, and keys
// that hold arrays in farhand._indexing.

#ifndef FARHAND_PYTHON_NATIVE_INDEXING_H_
#define FARHAND_PYTHON_NATIVE_INDEXING_H_

#include "python/native/array.h"

namespace farhand::internal::python {

nb::object GetItem(nb::pointer_and_handle<Array> array, nb::handle key);
void SetItem(nb::pointer_and_handle<Array> array, nb::handle key,
             nb::handle value);

}  // namespace farhand::internal::python

#endif  // FARHAND_PYTHON_NATIVE_INDEXING_H_
