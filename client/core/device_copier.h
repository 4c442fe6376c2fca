#ifndef FARHAND_CLIENT_CORE_DEVICE_COPIER_H_
#define FARHAND_CLIENT_CORE_DEVICE_COPIER_H_

#include <optional>

#include "absl/status/statusor.h"
#include "client/core/tensor_factory.h"
#include "client/stream/transaction.h"

namespace farhand::internal {

// Copies tensors from one device to another, on the same worker or on two. The
// client only issues the entries; the data goes straight to the destination.
// The calls wait for room in the windows, and for nothing else. Thread-safe.
class DeviceCopier {
 public:
  DeviceCopier(Dispatcher& dispatcher, const TensorFactory& tensors)
      : dispatcher_(dispatcher), tensors_(tensors) {}

  // An independent copy of `packed`, which must be row-major, on another
  // device.
  Tensor Copy(const Tensor& packed, const DeviceInfo& to) const;

  // The mirror of `tensor` on another device, if it has a usable one.
  std::optional<Tensor> FindMirror(const Tensor& tensor,
                                   const DeviceInfo& on) const;

  // Copies `packed`, which is `tensor` in row-major order, and keeps the copy
  // as the mirror of `tensor` on that device. If another thread has just made
  // one, returns that instead.
  Tensor MakeMirror(const Tensor& tensor, const Tensor& packed,
                    const DeviceInfo& on) const;

 private:
  // Null if RemoteMgr chooses the home of `tensor` for use at `place`.
  HandlePtr ChooseMirror(const Tensor& tensor, const Place& place) const;

  // `mirror_of` may be null.
  absl::StatusOr<HandlePtr> IssueCopy(const Tensor& packed,
                                      const DeviceInfo& to,
                                      const Tensor* mirror_of) const;

  Dispatcher& dispatcher_;
  const TensorFactory& tensors_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_DEVICE_COPIER_H_
