// Issues ops for Python, and raises what must show at the call.

#ifndef FARHAND_PYTHON_NATIVE_ISSUE_H_
#define FARHAND_PYTHON_NATIVE_ISSUE_H_

#include <string>

#include "base/op_origin.h"
#include "client/binding/binding.h"
#include "python/native/host.h"

namespace farhand::internal::python {

// Whether ops carry the Python line that issued them.
inline bool debug_origins = false;

// While it lives, ops carry the caller's line if that is asked for. Making one
// may run Python code.
class CallerOrigin {
  static std::string Line() {
    if (!debug_origins) return "";
    const nb::bytes line(CallPackage("farhand._debug", "origin", nb::tuple()));
    return {line.c_str(), line.size()};
  }

  const std::string line_ = Line();
  const OpOrigin scope_{line_};
};

// A mistake and a closed session are raised. Any other error rides in the
// tensor, even if it is known by now, so that timing does not decide where it
// shows.
inline void RaiseIfRefused(const Tensor& tensor) {
  const binding::Fate fate = binding::FateOf(tensor);
  if (fate == binding::Fate::kIssued) return;
  if (fate == binding::Fate::kRefused ||
      absl::IsFailedPrecondition(tensor.status()))
    Raise(tensor.status());
}

// See Waiter::Run().
template <typename Call>
auto WithOrigin(const Call& call) {
  const CallerOrigin origin;
  return Waiter().Run(call);
}

template <typename Call>
Tensor Issue(const Call& call) {
  Tensor tensor = WithOrigin(call);
  RaiseIfRefused(tensor);
  return tensor;
}

}  // namespace farhand::internal::python

#endif  // FARHAND_PYTHON_NATIVE_ISSUE_H_
