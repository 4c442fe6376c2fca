#ifndef FARHAND_CLIENT_CORE_TORCH_ISSUER_H_
#define FARHAND_CLIENT_CORE_TORCH_ISSUER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/call_types.h"
#include "client/core/tensor_factory.h"
#include "client/stream/transaction.h"

namespace farhand::internal {

// Issues the entries for a session's PyTorch engines; see v1::TORCH_STORAGE and
// the kinds after it. Each call waits for room in the window, and only Ask()
// for more. Thread-safe.
class TorchIssuer {
 public:
  TorchIssuer(Dispatcher& dispatcher, const TensorFactory& tensors)
      : dispatcher_(dispatcher), tensors_(tensors) {}

  // The result is good only for TorchInstruction::storages, and for its id.
  absl::StatusOr<Tensor> NewStorage(const DeviceInfo& device,
                                    int64_t bytes) const;
  // Says why a storage is known to be lost, or OK.
  absl::Status CheckStorage(const Tensor& storage) const;

  // In these, `device` is any device of the worker that has the engine.
  absl::Status Issue(const DeviceInfo& device,
                     const TorchInstruction& instruction,
                     std::string_view data) const;
  absl::StatusOr<std::string> Ask(const DeviceInfo& device,
                                  const TorchInstruction& instruction) const;

  // `tensor` must be row-major, and on the CPU of the engine's worker.
  absl::Status Import(const TorchInstruction& instruction,
                      const Tensor& tensor) const;
  // `cpu` is the CPU of the engine's worker.
  absl::StatusOr<Tensor> Export(const DeviceInfo& cpu,
                                const TorchInstruction& instruction,
                                const TensorSpec& spec) const;

 private:
  Dispatcher& dispatcher_;
  const TensorFactory& tensors_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_TORCH_ISSUER_H_
