#include "client/binding/torch_device.h"

#include "base/errors.h"
#include "client/core/session_core.h"

namespace farhand::internal::binding {
namespace {

static_assert(pytorch::kBytesDType == static_cast<uint8_t>(DType::kUInt8));

const DeviceInfo& InfoOf(const Device& device) {
  return *TensorAccess::info(device);
}

// If the worker has just left the session, any device will do: nothing can be
// issued there any more.
Device HostOf(const Session& session, const Device& device) {
  for (const Device& other : session.devices()) {
    if (InfoOf(other).worker == InfoOf(device).worker && !InfoOf(other).is_gpu)
      return other;
  }
  return device;
}

}  // namespace

TorchDevice::TorchDevice(const Session& session, const Device& device)
    : session_(session),
      device_(device),
      host_(HostOf(session_, device)),
      label_(InfoOf(device).label()),
      facts_{.engine = &InfoOf(host_),
             .index = InfoOf(device).index,
             .is_gpu = InfoOf(device).is_gpu,
             .memory_limit = device.memory_limit(),
             .host_memory_limit = host_.memory_limit(),
             .session = &TensorAccess::core(session_),
             .label = label_} {}

absl::StatusOr<Tensor> TorchDevice::NewStorage(int64_t bytes) const {
  if (bytes < 0 || bytes > facts_.memory_limit) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "out of memory on ", label_, ": needs ", FormatBytes(bytes), " of ",
        FormatBytes(facts_.memory_limit), "; raise --memory_limit"));
  }
  return TensorAccess::core(session_).torch().NewStorage(InfoOf(device_),
                                                         bytes);
}

absl::Status TorchDevice::Issue(const TorchInstruction& instruction,
                                std::string_view data) const {
  return TensorAccess::core(session_).torch().Issue(InfoOf(device_),
                                                    instruction, data);
}

absl::Status TorchDevice::Import(const TorchInstruction& instruction,
                                 const Tensor& tensor) const {
  SessionCore& core = TensorAccess::core(session_);
  if (!core.tensors().Made(tensor)) return core.tensors().CheckUsable(tensor);
  return core.torch().Import(instruction, &HomeOf(tensor) == &InfoOf(host_)
                                              ? core.ops().Packed(tensor)
                                              : tensor.To(host_));
}

absl::StatusOr<Tensor> TorchDevice::Export(
    const TorchInstruction& instruction,
    const pytorch::ExportSpec& spec) const {
  absl::StatusOr<Tensor> tensor = TensorAccess::core(session_).torch().Export(
      InfoOf(host_), instruction,
      {static_cast<DType>(spec.dtype),
       Shape(spec.shape.begin(), spec.shape.end())});
  if (!tensor.ok() || spec.stays_on_host || !facts_.is_gpu) return tensor;
  return tensor->To(device_);
}

absl::StatusOr<std::string> TorchDevice::Ask(
    const TorchInstruction& instruction) const {
  return TensorAccess::core(session_).torch().Ask(InfoOf(device_), instruction);
}

uint64_t TorchDevice::IdOf(const Tensor& storage) {
  return HandleOf(storage)->id().op();
}

bool TorchDevice::IsLost(const Tensor& storage) {
  return !TensorAccess::core(storage)->torch().CheckStorage(storage).ok();
}

}  // namespace farhand::internal::binding
