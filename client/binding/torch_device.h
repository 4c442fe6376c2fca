#ifndef FARHAND_CLIENT_BINDING_TORCH_DEVICE_H_
#define FARHAND_CLIENT_BINDING_TORCH_DEVICE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/call_types.h"
#include "client/session.h"
#include "pytorch/wire/client_api.h"

namespace farhand::internal::binding {

// One device of a session, as PyTorch uses it. pytorch::RemoteDevice has the
// contracts of the methods. Thread-safe.
class TorchDevice {
 public:
  // `device` must be one of the session's.
  TorchDevice(const Session& session, const Device& device);
  TorchDevice(const TorchDevice&) = delete;
  TorchDevice& operator=(const TorchDevice&) = delete;

  const pytorch::RemoteDevice::Facts& facts() const { return facts_; }

  absl::StatusOr<Tensor> NewStorage(int64_t bytes) const;
  absl::Status Issue(const TorchInstruction& instruction,
                     std::string_view data) const;
  absl::Status Import(const TorchInstruction& instruction,
                      const Tensor& tensor) const;
  absl::StatusOr<Tensor> Export(const TorchInstruction& instruction,
                                const pytorch::ExportSpec& spec) const;
  absl::StatusOr<std::string> Ask(const TorchInstruction& instruction) const;

  static uint64_t IdOf(const Tensor& storage);
  static bool IsLost(const Tensor& storage);

 private:
  const Session session_;
  const Device device_;
  // The CPU of the same worker, where data enters and leaves the engine.
  const Device host_;
  const std::string label_;
  const pytorch::RemoteDevice::Facts facts_;
};

}  // namespace farhand::internal::binding

#endif  // FARHAND_CLIENT_BINDING_TORCH_DEVICE_H_
