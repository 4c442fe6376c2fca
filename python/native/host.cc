#include "python/native/host.h"

#include <pthread.h>
#include <unistd.h>

#include <string>

#include "absl/base/no_destructor.h"
#include "base/errors.h"
#include "python/native/exceptions.h"

namespace farhand::internal::python {

namespace {

bool is_forked_child = false;

}  // namespace

void SleepForever() {
  while (true) pause();
}

int64_t AsIndex(nb::handle object, PyObject* overflow) {
  int64_t index = 0;
  SleepIfEnded([&] { index = PyNumber_AsSsize_t(object.ptr(), overflow); });
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return index;
}

nb::object CallPackage(const char* module, const char* function,
                       const nb::tuple& arguments) {
  PyObject* result = nullptr;
  SleepIfEnded([&] {
    PyObject* const found = PyImport_ImportModule(module);
    if (found == nullptr) return;
    result = PyObject_CallMethod(found, function, "O", arguments.ptr());
    Py_DECREF(found);
  });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

absl::flat_hash_set<uint64_t>& RaisedWriteTokens() {
  static absl::NoDestructor<absl::flat_hash_set<uint64_t>> tokens;
  return *tokens;
}

void Raise(const absl::Status& status) {
  if (const uint64_t token = WriteTokenOf(status); token != 0)
    RaisedWriteTokens().insert(token);
  const std::string_view text = status.message();
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(
      text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
  if (!message.is_valid()) throw nb::python_error();
  const auto [module, name] = ExceptionFor(status);
  const nb::object error = CallPackage(module, name, nb::make_tuple(message));
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

void Raise(PyObject* type, std::string_view message) {
  PyErr_SetString(type, std::string(message).c_str());
  throw nb::python_error();
}

void WatchForFork() {
  [[maybe_unused]] static const int kOnce =
      pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
}

bool IsForkedChild() { return is_forked_child; }

absl::Status CheckNotForked() {
  if (!is_forked_child) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "this process was forked from one that had used Farhand, and so cannot; "
      "start it with the \"spawn\" or \"forkserver\" method");
}

void Waiter::BeforeWait() {
  if (released_ == nullptr) released_ = PyEval_SaveThread();
}

void Waiter::AcquireGil() {
  if (released_ != nullptr)
    SleepIfEnded(
        [this] { PyEval_RestoreThread(std::exchange(released_, nullptr)); });
}

bool Waiter::Interrupted() {
  if (interrupted_) return true;
  AcquireGil();
  try {
    // Only the main thread runs handlers, and nothing ends that.
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (tick_ != nullptr) tick_();
  } catch (nb::python_error& error) {
    error.restore();
    interrupted_ = true;
  }
  BeforeWait();
  return interrupted_;
}

}  // namespace farhand::internal::python
