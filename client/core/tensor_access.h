// The private parts of the public value types, for the rest of client/core/.

#ifndef FARHAND_CLIENT_CORE_TENSOR_ACCESS_H_
#define FARHAND_CLIENT_CORE_TENSOR_ACCESS_H_

#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "client/session.h"
#include "client/stream/topology.h"
#include "client/tensor.h"
#include "remote_mgr/tensor_handle.h"

namespace farhand::internal {

// The one friend of Session, Device, Tensor and Operand.
//
// A Tensor is in one of three states:
//
//   issued    an entry for it went to a worker; it may fail later
//   failed    it has a device and a spec, but no worker has heard of it
//   refused   it has only an error, such as a shape mismatch, and no session
class TensorAccess {
 public:
  static Session Wrap(std::shared_ptr<SessionCore> core) {
    return Session(std::move(core));
  }
  static Device Wrap(const DeviceInfo& device) {
    return Device(device.shared_from_this());
  }
  static Tensor Wrap(std::shared_ptr<SessionCore> core,
                     const DeviceInfo& device, HandlePtr handle,
                     bool maybe_strided);
  static Tensor Refused(absl::Status error);

  static SessionCore& core(const Session& session) { return *session.core_; }
  // Null for a Device that names no device.
  static const DeviceInfo* info(const Device& device) {
    return device.info_.get();
  }

  // Null for a tensor that was refused, or never assigned.
  static const std::shared_ptr<SessionCore>& core(const Tensor& tensor) {
    return tensor.session_;
  }
  // Requires that the tensor has a session.
  static const DeviceInfo& device(const Tensor& tensor) {
    return *tensor.device_;
  }
  // For a tensor that was never assigned, a failed handle that says so.
  static const HandlePtr& handle(const Tensor& tensor) {
    return tensor.handle_ != nullptr ? tensor.handle_ : EmptyHandle();
  }
  // False if the tensor is known to be row-major on its worker.
  static bool maybe_strided(const Tensor& tensor) {
    return tensor.maybe_strided_;
  }

  // Null if the operand is a number.
  static const Tensor* tensor(const Operand& operand) {
    return operand.tensor();
  }
  static const Scalar& scalar(const Operand& operand) {
    return operand.scalar();
  }

 private:
  static const HandlePtr& EmptyHandle();
};

// Short names for what is needed most often.
inline const HandlePtr& HandleOf(const Tensor& tensor) {
  return TensorAccess::handle(tensor);
}
inline const DeviceInfo& HomeOf(const Tensor& tensor) {
  return TensorAccess::device(tensor);
}
inline const Tensor* TensorOf(const Operand& operand) {
  return TensorAccess::tensor(operand);
}
inline bool WasRefused(const Tensor& tensor) {
  return TensorAccess::core(tensor) == nullptr;
}
inline bool WasIssued(const Tensor& tensor) {
  return HandleOf(tensor)->id().op() != 0;
}

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_TENSOR_ACCESS_H_
