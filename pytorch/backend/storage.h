// Storages on the device. To PyTorch each has an address, which is unique but
// leads to no memory.

#ifndef FARHAND_PYTORCH_BACKEND_STORAGE_H_
#define FARHAND_PYTORCH_BACKEND_STORAGE_H_

#include <ATen/core/Tensor.h>
#include <c10/core/Allocator.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "pytorch/backend/target.h"
#include "pytorch/wire/layout.h"

namespace farhand::pytorch {

// What a c10::Storage on the device owns.
class RemoteStorage {
 public:
  RemoteStorage(TargetPtr target, int64_t bytes);
  RemoteStorage(const RemoteStorage&) = delete;
  RemoteStorage& operator=(const RemoteStorage&) = delete;
  ~RemoteStorage() { target_->CountBytes(-bytes_); }

  // Throws if it has none, as in a rehearsal.
  static RemoteStorage& Of(const c10::Storage& storage);
  static RemoteStorage& Of(const at::Tensor& tensor) {
    return Of(tensor.storage());
  }

  const TargetPtr& target() const { return target_; }
  const RemoteHandle* handle() const { return handle_.get(); }
  uint64_t id() const { return id_; }

  // Each sends `instruction`, which names this storage alone.
  void Issue(const Writer& instruction, std::string_view data = {}) const {
    target_->Issue(instruction, alone(), data);
  }
  std::string Ask(const Writer& instruction) const {
    return target_->Ask(instruction, alone());
  }
  Target::Storages alone() const { return {&pointer_, 1}; }

  void NoteSize(int64_t bytes) {
    target_->CountBytes(bytes - std::exchange(bytes_, bytes));
  }

 private:
  const TargetPtr target_;
  const RemoteHandlePtr handle_;
  const RemoteHandle* const pointer_ = handle_.get();
  const uint64_t id_ = handle_->id();
  int64_t bytes_ = 0;
};

inline bool IsRemote(const at::Tensor& tensor) {
  return tensor.defined() && tensor.device().type() == kFarhand;
}

// The calling thread's device, for tensors that are made without an index.
c10::DeviceIndex& CurrentDeviceIndex();

// Makes storages on the calling thread's device.
c10::Allocator& RemoteAllocator();

// An uninitialized tensor on `target`, which PyTorch knows as `device`.
at::Tensor NewTensor(const TargetPtr& target, c10::Device device,
                     const Layout& layout);

// Changes a storage's size, and keeps the contents that still fit.
void ResizeStorage(const c10::Storage& storage, int64_t bytes);
// For a storage whose size an op has changed on the worker.
void NoteStorageSize(const c10::Storage& storage, int64_t bytes);
// Gives a tensor new sizes and strides, and grows its storage to match.
void Reshape(const at::Tensor& tensor, c10::IntArrayRef sizes,
             c10::IntArrayRef strides);

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_BACKEND_STORAGE_H_
