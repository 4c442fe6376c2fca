// Devices, and handles to the tensors on them.

#ifndef FARHAND_CLIENT_TENSOR_H_
#define FARHAND_CLIENT_TENSOR_H_

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "ops/attrs.h"
#include "tensor/dtype.h"
#include "tensor/host_tensor.h"
#include "tensor/shape.h"

namespace farhand {

namespace internal {
class SessionCore;
class TensorAccess;
class TensorHandle;
struct DeviceInfo;
}  // namespace internal

// Python's start:stop:step.
struct Range {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};

// A CPU or GPU of a worker. A cheap value, which stays valid when the worker
// restarts; get one from a Session.
class Device {
 public:
  // Names no device.
  Device() = default;

  // "/job:worker/task:1/device:CPU:0".
  const std::string& name() const;
  // Its worker's HOST:PORT.
  const std::string& address() const;
  // How many bytes of tensors it may hold, for all sessions together.
  int64_t memory_limit() const;

  friend bool operator==(const Device& a, const Device& b) {
    return a.name() == b.name() && a.address() == b.address();
  }

 private:
  friend class internal::TensorAccess;

  explicit Device(std::shared_ptr<const internal::DeviceInfo> info)
      : info_(std::move(info)) {}

  std::shared_ptr<const internal::DeviceInfo> info_;
};

// A handle to an immutable tensor on a worker, or to the error that took its
// place. Ops on a failed tensor give tensors with the same error, so a program
// need only check where it reads.
//
// Copies share the tensor, and the last one frees it, or cancels it if it is
// not ready and no wanted tensor depends on it. It keeps its session open until
// Session::Close(). Use it from any thread, as you would a shared_ptr.
class Tensor {
 public:
  // Holds nothing; using it is an error.
  Tensor() = default;

  // These are known without waiting. They mean nothing for a tensor whose op
  // was refused at the call.
  DType dtype() const;
  const Shape& shape() const;
  Device device() const;

  // The error, if one is known yet. Does not wait.
  absl::Status status() const;

  // An independent copy on `device`, which goes straight from worker to worker.
  // Does not wait for it.
  Tensor To(const Device& device) const;

  // Blocks until the tensor exists. After DeadlineExceeded, or Cancelled by a
  // CancelScope, it is still usable.
  absl::Status Wait(absl::Duration timeout = absl::InfiniteDuration()) const;

  // The same, then brings its elements here.
  absl::StatusOr<HostTensor> Fetch(
      absl::Duration timeout = absl::InfiniteDuration()) const;

 private:
  friend class internal::TensorAccess;

  // Null if it was refused at the call, or holds nothing.
  std::shared_ptr<internal::SessionCore> session_;
  const internal::DeviceInfo* device_ = nullptr;  // In `session_`.
  std::shared_ptr<internal::TensorHandle> handle_;
  bool maybe_strided_ = false;
};

// An argument that may be a tensor or a number. It only refers to the tensor,
// so do not store it.
class Operand {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Operand(const Tensor& tensor) : value_(&tensor) {}
  template <std::convertible_to<Scalar> T>
  Operand(T number) : value_(Scalar(number)) {}
  // NOLINTEND(google-explicit-constructor)

 private:
  friend class internal::TensorAccess;

  const Tensor* tensor() const {
    const auto* const held = std::get_if<const Tensor*>(&value_);
    return held == nullptr ? nullptr : *held;
  }
  const Scalar& scalar() const { return std::get<Scalar>(value_); }

  std::variant<const Tensor*, Scalar> value_;
};

}  // namespace farhand

#endif  // FARHAND_CLIENT_TENSOR_H_
