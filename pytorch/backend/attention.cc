#include "pytorch/backend/attention.h"

#include <ATen/Context.h>
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>
#include <ATen/ops/_fused_sdp_choice_native.h>

#include <optional>

#include "pytorch/backend/remote_op.h"
#include "pytorch/backend/storage.h"

namespace farhand::pytorch {
namespace {

// Whether CUDA's memory-efficient kernel takes these. It is the one fused
// kernel that every GPU has.
bool SuitsEfficientKernel(const at::Tensor& query, const at::Tensor& key,
                          const at::Tensor& value,
                          const std::optional<at::Tensor>& mask) {
  constexpr int64_t kAlignment = 8;
  const c10::ScalarType dtype = query.scalar_type();
  if (!at::globalContext().userEnabledMemEfficientSDP() ||
      (dtype != c10::kFloat && dtype != c10::kHalf && dtype != c10::kBFloat16))
    return false;
  for (const at::Tensor& tensor : {query, key, value}) {
    if (tensor.dim() != 4 || tensor.numel() == 0 || tensor.stride(3) != 1 ||
        tensor.size(0) != query.size(0) || tensor.size(1) != query.size(1) ||
        tensor.size(3) % kAlignment != 0 ||
        tensor.storage_offset() % kAlignment != 0)
      return false;
    for (int64_t dim = 0; dim < 3; ++dim) {
      if (tensor.stride(dim) % kAlignment != 0) return false;
    }
  }
  return query.size(3) == key.size(3) &&
         (!mask.has_value() || !mask->defined() ||
          (mask->dim() >= 2 && mask->stride(-1) == 1));
}

// Only GPUs from compute capability 8.0 on have fused attention in bfloat16.
// The worker's PyTorch is asked, once.
bool FusesBFloat16(const TargetPtr& target, c10::Device device) {
  static auto& choose =
      *new RemoteOp(c10::Dispatcher::singleton().findSchemaOrThrow(
          "aten::_fused_sdp_choice", ""));
  if (const std::optional<bool> known = target->fuses_bfloat16().load())
    return *known;
  const at::Tensor sample = NewTensor(target, device,
                                      {.dtype = c10::kBFloat16,
                                       .sizes = {1, 1, 8, 8},
                                       .strides = {64, 64, 8, 1}});
  torch::jit::Stack stack = {sample, sample, sample, {}, 0.0, false, {}, false};
  choose.Call(stack);
  const bool fuses =
      stack.front().toInt() != static_cast<int64_t>(at::SDPBackend::math);
  target->fuses_bfloat16() = fuses;
  return fuses;
}

int64_t ChooseAttention(const at::Tensor& query, const at::Tensor& key,
                        const at::Tensor& value,
                        const std::optional<at::Tensor>& mask, double dropout,
                        bool is_causal, std::optional<double> scale,
                        bool enable_gqa) {
  // The wrappers of torch.func have no storage to tell the worker by.
  const TargetPtr target = Target::At(query.device().index());
  if (!target->facts().is_gpu) {
    return at::native::_fused_sdp_choice_cpp(query, key, value, mask, dropout,
                                             is_causal, scale, enable_gqa);
  }
  const bool fuses = SuitsEfficientKernel(query, key, value, mask) &&
                     (query.scalar_type() != c10::kBFloat16 ||
                      FusesBFloat16(target, query.device()));
  return static_cast<int64_t>(fuses ? at::SDPBackend::efficient_attention
                                    : at::SDPBackend::math);
}

}  // namespace

void RegisterAttention(torch::Library& library) {
  library.impl("_fused_sdp_choice", TORCH_FN(ChooseAttention));
  at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(
      &ChooseAttention);
}

}  // namespace farhand::pytorch
