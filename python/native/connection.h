#ifndef FARHAND_PYTHON_NATIVE_CONNECTION_H_
#define FARHAND_PYTHON_NATIVE_CONNECTION_H_

#include <vector>

#include "client/session_core.h"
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
    return {ParentOnly(SessionCore::Of(*session)), device};
  }

  SessionCore& core() const { return *SessionCore::Of(*session); }

  ParentOnly<Session> session;
};

}  // namespace farhand::internal::python

#endif  // FARHAND_PYTHON_NATIVE_CONNECTION_H_
