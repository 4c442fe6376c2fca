#include "client/nn.h"

#include "client/core/apply.h"

namespace farhand {

using internal::Apply;
using internal::ApplyMany;

Tensor Softmax(const Tensor& x, int64_t axis) {
  return Apply("softmax", {x}, {{"axis", axis}});
}

Tensor LayerNorm(const Tensor& x, const Operand& weight, const Operand& bias,
                 double epsilon) {
  return Apply("layer_norm", {x, weight, bias},
               {{"axis", -1}, {"epsilon", epsilon}});
}

Tensor Gelu(const Tensor& x) { return Apply("gelu", {x}); }
Tensor GeluTanh(const Tensor& x) { return Apply("gelu_tanh", {x}); }

std::array<Tensor, 2> TopK(const Tensor& x, int64_t k, int64_t axis) {
  return ApplyMany<2>("top_k", x, {{"axis", axis}, {"k", k}});
}

}  // namespace farhand
