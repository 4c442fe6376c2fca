// What loading the library does. The ops of the namespace farhand_internal are
// how it and the package farhand.torch call each other.

#include <torch/library.h>

#include <cstdint>

#include "pytorch/backend/attention.h"
#include "pytorch/backend/autocast.h"
#include "pytorch/backend/device.h"
#include "pytorch/backend/generator.h"
#include "pytorch/backend/local_ops.h"
#include "pytorch/backend/remote_op.h"
#include "pytorch/backend/transfers.h"

namespace farhand::pytorch {
namespace {

void RegisterBackend() {
  RegisterDevice();
  RegisterAutocast();
  // Never destroyed, since tensors may be in use until the process ends.
  auto& aten =
      *new torch::Library(torch::Library::IMPL, "aten",
                          c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
  RegisterLocalOps(aten);
  RegisterAttention(aten);
  RegisterRemoteOps(aten);  // All that are left.
}

// An `int` that is called an array or a device is the address of an object of
// pytorch/wire/client_api.h, and whoever gets it owns the object.
TORCH_LIBRARY(farhand_internal, library) {
  // Python implements these.
  library.def("open_device(int index) -> int");
  library.def("raise_error() -> ()");

  library.def("register_backend", RegisterBackend);
  library.def("forget_device_indices", Target::ForgetIndices);
  library.def("default_generator", [](int64_t index) -> at::Generator {
    return RemoteGenerator::Default(static_cast<c10::DeviceIndex>(index));
  });
  library.def("default_generator_state", [](int64_t index) {
    return RemoteGenerator::Default(static_cast<c10::DeviceIndex>(index))
        .get_state();
  });
  library.def("fill_from_array", [](const at::Tensor& tensor, int64_t array) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const RemoteHandlePtr owned(reinterpret_cast<RemoteHandle*>(array));
    FillFromArray(tensor, *owned);
  });
  library.def("copy_to_array", [](const at::Tensor& tensor, int64_t dtype) {
    return reinterpret_cast<int64_t>(
        CopyToArray(tensor, static_cast<uint8_t>(dtype)).release());
  });
}

}  // namespace
}  // namespace farhand::pytorch
