#ifndef FARHAND_PYTHON_NATIVE_CONNECTION_H_
#define FARHAND_PYTHON_NATIVE_CONNECTION_H_

#include <vector>

#include "client/binding/binding.h"
#include "python/native/convert.h"
#include "python/native/host.h"

namespace farhand::internal::python {

// What farhand.Session wraps.
struct Connection {
  nb::list Wrap(const std::vector<Device>& devices) const {
    nb::list wrapped;
    for (const Device& device : devices) wrapped.append(Wrap(device));
    return wrapped;
  }
  SessionDevice Wrap(const Device& device) const {
    return {ParentOnly(*session), device};
  }

  ParentOnly<Session> session;
};

}  // namespace farhand::internal::python

#endif  // FARHAND_PYTHON_NATIVE_CONNECTION_H_
