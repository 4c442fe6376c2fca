// How the extension lives in a Python process: the GIL, signals, fork, and
// calls back into the package. Everything here needs the GIL.

#ifndef FARHAND_PYTHON_NATIVE_HOST_H_
#define FARHAND_PYTHON_NATIVE_HOST_H_

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "base/cancel_scope.h"
#include "nanobind/nanobind.h"

namespace farhand::internal::python {

namespace nb = nanobind;

[[noreturn]] void SleepForever();

// For a call that may run Python code or take the GIL. Once the interpreter is
// exiting, it ends any daemon thread that does so, by unwinding its stack,
// which C++ frames do not survive. So such a thread sleeps here instead.
template <typename Call>
void SleepIfEnded(const Call& call) {
  const int exceptions = std::uncaught_exceptions();
  absl::Cleanup sleep = [exceptions] {
    if (std::uncaught_exceptions() == exceptions) SleepForever();
  };
  call();
  std::move(sleep).Cancel();
}

// `object`'s __index__(). Raises `overflow` if that does not fit.
int64_t AsIndex(nb::handle object, PyObject* overflow);

// Imports `module`, and calls its `function`.
nb::object CallPackage(const char* module, const char* function,
                       const nb::tuple& arguments);

// Throws the Python exception for a status that is not OK.
[[noreturn]] void Raise(const absl::Status& status);
[[noreturn]] void Raise(PyObject* type, std::string_view message);

// The write tokens of the errors that have been raised. See Storage.
absl::flat_hash_set<uint64_t>& RaisedWriteTokens();

inline void OrRaise(const absl::Status& status) {
  if (!status.ok()) Raise(status);
}
template <typename T>
T OrRaise(absl::StatusOr<T> result) {
  OrRaise(result.status());
  return *std::move(result);
}

// From now on, a forked child has gRPC's state without its threads, and so must
// touch nothing. The two checks do not need the GIL.
void WatchForFork();
bool IsForkedChild();
absl::Status CheckNotForked();
inline void RaiseIfForked() { OrRaise(CheckNotForked()); }

// A T that a forked child leaks. Freeing it there could hang, or release the
// parent's tensors.
template <typename T>
class ParentOnly {
 public:
  ParentOnly() : value_() {}
  explicit ParentOnly(const T& value) : value_(value) {}
  explicit ParentOnly(T&& value) : value_(std::move(value)) {}
  ParentOnly(ParentOnly&& other) noexcept : value_(std::move(other.value_)) {}
  ~ParentOnly() {
    if (!IsForkedChild()) std::destroy_at(&value_);
  }

  T& operator*() { return value_; }
  const T& operator*() const { return value_; }
  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }

 private:
  union {
    T value_;  // NOLINT(readability-identifier-naming)
  };
};

// Runs a call into the client that may wait. The GIL is released only once it
// does, since taking it back can cost a whole switch interval. Meanwhile signal
// handlers run, and if one raises, the call is cancelled and so does this.
//
// Other threads may run at any point, so `call` must own what it uses.
class Waiter final : public WaitListener {
 public:
  // If given, `tick` is called with the GIL every 20 ms of waiting.
  explicit Waiter(std::function<void()> tick = nullptr)
      : tick_(std::move(tick)) {}

  template <typename Call>
  auto Run(const Call& call) {
    RaiseIfForked();
    auto result = [&] {
      const CancelScope scope([this] { return Interrupted(); }, this);
      return call();
    }();
    AcquireGil();
    if (interrupted_) throw nb::python_error();
    return result;
  }

  // For a call that is sure to take long: releases the GIL at once.
  template <typename Call>
  auto RunLong(const Call& call) {
    return Run([&] {
      BeforeWait();
      return call();
    });
  }

  void BeforeWait() override;

 private:
  void AcquireGil();
  bool Interrupted();

  const std::function<void()> tick_;
  PyThreadState* released_ = nullptr;
  bool interrupted_ = false;
};

}  // namespace farhand::internal::python

#endif  // FARHAND_PYTHON_NATIVE_HOST_H_
