#ifndef FARHAND_PYTHON_NATIVE_EXCEPTIONS_H_
#define FARHAND_PYTHON_NATIVE_EXCEPTIONS_H_

#include "absl/status/status.h"

namespace farhand::internal::python {

// An exception class, by the names under which Python can import it.
struct ExceptionClass {
  const char* module;
  const char* name;
};

// What to raise for a status that is not OK. A mistake in an array expression
// gets the class that NumPy would raise, and all else one of farhand._errors.
ExceptionClass ExceptionFor(const absl::Status& status);

}  // namespace farhand::internal::python

#endif  // FARHAND_PYTHON_NATIVE_EXCEPTIONS_H_
