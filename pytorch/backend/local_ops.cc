#include "pytorch/backend/local_ops.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/strides.h>

#include <optional>
#include <utility>

#include "pytorch/backend/storage.h"
#include "pytorch/backend/transfers.h"

namespace farhand::pytorch {
namespace {

constexpr c10::DispatchKeySet kDeviceKeys(c10::DispatchKey::PrivateUse1);

at::Tensor Empty(c10::IntArrayRef sizes, std::optional<c10::ScalarType> dtype,
                 std::optional<c10::Layout> /*layout*/,
                 std::optional<c10::Device> device,
                 std::optional<bool> /*pinned*/,
                 std::optional<c10::MemoryFormat> format) {
  const c10::OptionalDeviceGuard on_device(device);
  return at::detail::empty_generic(sizes, &RemoteAllocator(), kDeviceKeys,
                                   c10::dtype_or_default(dtype), format);
}

at::Tensor EmptyStrided(c10::IntArrayRef sizes, c10::IntArrayRef strides,
                        std::optional<c10::ScalarType> dtype,
                        std::optional<c10::Layout> /*layout*/,
                        std::optional<c10::Device> device,
                        std::optional<bool> /*pinned*/) {
  const c10::OptionalDeviceGuard on_device(device);
  return at::detail::empty_strided_generic(sizes, strides, &RemoteAllocator(),
                                           kDeviceKeys,
                                           c10::dtype_or_default(dtype));
}

// The zeros of forward-mode autograd, which nothing ever reads.
at::Tensor ZeroTensor(c10::IntArrayRef sizes,
                      std::optional<c10::ScalarType> dtype,
                      std::optional<c10::Layout> /*layout*/,
                      std::optional<c10::Device> device,
                      std::optional<bool> /*pinned*/) {
  const c10::OptionalDeviceGuard on_device(device);
  return at::detail::empty_generic(
      sizes, &RemoteAllocator(), kDeviceKeys.add(c10::DispatchKey::ZeroTensor),
      c10::dtype_or_default(dtype), std::nullopt);
}

const at::Tensor& Resize(const at::Tensor& tensor, c10::IntArrayRef sizes,
                         std::optional<c10::MemoryFormat> format) {
  if (tensor.sizes() != sizes || format.has_value()) {
    Reshape(
        tensor, sizes,
        at::detail::empty_meta(sizes, tensor.scalar_type(), format).strides());
  }
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): as ATen wants.
  return tensor;
}

at::Tensor& SetStorage(at::Tensor& tensor, c10::Storage storage, int64_t offset,
                       c10::IntArrayRef sizes, c10::IntArrayRef strides) {
  TORCH_CHECK(storage.device() == tensor.device(), "aten::set_: a tensor on ",
              tensor.device(), " cannot have a storage on ", storage.device());
  TORCH_CHECK(offset >= 0, "aten::set_: invalid storage offset ", offset);
  TORCH_CHECK(strides.empty() || strides.size() == sizes.size(),
              "aten::set_: the sizes and the strides differ in length");
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  impl.set_storage_keep_dtype(std::move(storage));
  impl.set_storage_offset(offset);
  Reshape(tensor, sizes,
          strides.empty() ? c10::contiguous_strides(sizes) : strides);
  return tensor;
}

at::Tensor& SetNothing(at::Tensor& tensor) {
  return tensor.set_(tensor.new_empty({0}));
}

// For ops whose CPU kernel touches no elements.
void AsOnCpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.callBoxedForDispatchKey(c10::DispatchKey::CPU, *stack);
}

}  // namespace

void RegisterLocalOps(torch::Library& library) {
  library.impl("empty.memory_format", TORCH_FN(Empty));
  library.impl("empty_strided", TORCH_FN(EmptyStrided));
  library.impl("_efficientzerotensor", TORCH_FN(ZeroTensor));
  library.impl("resize_", TORCH_FN(Resize));
  library.impl("set_", TORCH_FN(SetNothing));
  library.impl("set_.source_Storage_storage_offset", TORCH_FN(SetStorage));
  library.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
  library.impl("view", TORCH_FN(at::native::view));
  library.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
  for (const char* const name :
       {"unfold", "view_as_real", "view_as_complex", "is_set_to",
        "set_.source_Tensor", "set_.source_Storage"})
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&AsOnCpu>());

  library.impl("copy_", TORCH_FN(Copy));
  library.impl("_local_scalar_dense", TORCH_FN(Item));
  library.impl("record_stream", [](at::Tensor&, c10::Stream) {});

  // Module.to() otherwise makes a new Parameter for each that it moves, which
  // unties shared weights without a word.
  library.impl("_has_compatible_shallow_copy_type", [](const at::Tensor& a,
                                                       const at::Tensor& b) {
    const auto is_plain = [](const at::Tensor& tensor) {
      return tensor.layout() == c10::kStrided && !tensor.is_nested() &&
             !tensor.is_quantized() && !tensor.is_meta();
    };
    return is_plain(a) && is_plain(b);
  });
  // This answer keeps nn.TransformerEncoder from making nested tensors.
  library.impl("_nested_tensor_from_mask_left_aligned",
               [](const at::Tensor&, const at::Tensor&) { return false; });
}

}  // namespace farhand::pytorch
